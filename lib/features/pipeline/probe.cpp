#include "features/pipeline/probe.hpp"

#include "features/inputs/pass_cost.hpp"
#include "features/motifs/predictor.hpp"
#include "features/pipeline/loaded_dictionaries.hpp"
#include "features/pipeline/moved_set.hpp"
#include "features/pipeline/origin.hpp"
#include "io/json_parser.hpp"
#include "load/dictionaries/encoder.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {
namespace {

constexpr Index probed_at_once = 4096;
constexpr Index predicted_at_once = 32'768;

struct LocatedRun {
  RunSettings settings;
  PretrainedDictionary dictionary;
  ProbedRun* answer;
  HealthRule rule{};
};

/// `documents` gets the same tokens as the result, but cut as a corpus would be.
ProbedTexts read_probed_texts(const DocumentTokenizer& tokenize, const std::optional<std::string>& typed,
                              const PromptFile& file, Ragged<TokenId>& documents) {
  ProbedTexts texts;
  const bool has_rows = !typed && is_data_file(file.path);
  const auto add = [&](const PromptRow& row) {
    const Index first = documents.total();
    tokenize(row.document, documents);
    texts.tokens.push_back(std::span(documents.values).subspan(first));
    if (has_rows) texts.rows.push_back(row.number);
  };
  if (typed) {
    add({0, {*typed}});
  } else {
    texts.empty_rows = file.read(tokenize.options(), PromptFile::Text::one_prompt, add);
  }
  if (documents.total() == 0) bad_input("the text has no tokens");
  return texts;
}

/// Visits batches of whole rows, of about `tokens` tokens each.
void for_each_batch(const Ragged<TokenId>& rows, Index tokens,
                    const std::function<void(const Ragged<TokenId>&)>& visit) {
  for (Index next = 0; next < rows.rows();) {
    Ragged<TokenId> batch;
    while (next < rows.rows() && batch.total() < tokens) batch.push_back(rows[next++]);
    visit(batch);
  }
}

/// Gets the runs of one pass of the model, its plan, and the documents that it is to encode.
using VisitPass = std::function<void(const std::vector<LocatedRun*>&, const PassPlan&, const Ragged<TokenId>&)>;

/// One pass of the model for these runs, over a few thousand tokens at a time.
void encode_in_batches(const std::vector<LocatedRun*>& runs, const PassPlan& plan, const Ragged<TokenId>& documents) {
  std::vector<DictionaryUse> uses;
  std::vector<Index> all;
  for (const LocatedRun* run : runs) {
    all.push_back(std::ssize(uses));
    uses.push_back({&run->dictionary, run->rule});
  }
  const PretrainedDictionary& first = runs.front()->dictionary;
  LoadedDictionaries dictionaries(uses, plan);
  const Ragged<TokenId> pieces = first.recipe.pieces(documents, first.model.architecture.bos);
  for_each_batch(pieces, probed_at_once, [&](const Ragged<TokenId>& batch) {
    dictionaries.encode({&batch}, all, [&](Index /*text*/, std::vector<Encoded> encoded) {
      for (const Index i : all) runs[i]->answer->codes.add(std::move(encoded[i].codes));
    });
  });
}

/// The runs share a model and all rules for its input.
void for_each_pass(std::vector<LocatedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                   const Device& device, const VisitPass& visit) {
  const RunSettings& settings = runs.front().settings;
  const PretrainedModel& model = runs.front().dictionary.model;
  const Tokenizer tokenizer(model.tokenizer, model.architecture.vocabulary);
  const CorpusModel reader = corpus_model(model, tokenizer, runs.front().dictionary.recipe.prepend_bos);
  const DocumentTokenizer tokenize(reader, settings.corpus);
  Ragged<TokenId> documents;
  const auto texts = std::make_shared<const ProbedTexts>(read_probed_texts(tokenize, typed, file, documents));

  std::vector<PassMember> members;
  for (LocatedRun& run : runs) {
    TokenFilter& filter = run.dictionary.recipe.filter;
    if (filter.masks_special) filter.masked_ids.merge(reader.named_special_ids());
    filter.masked_ids.merge(settings.corpus.masked_ids(tokenizer));
    if (const std::optional<TokenId> start = tokenize.options().markers.start()) filter.masked_ids.insert(*start);
    members.push_back(pass_member(run.dictionary, device));
    run.answer->texts = texts;
  }
  const Ragged<Index> passes = plan_passes(model.architecture, members, device);
  for (Index pass = 0; pass < passes.rows(); ++pass) {
    std::vector<LocatedRun*> together;
    std::vector<PassMember> needs;
    for (const Index member : passes[pass]) {
      together.push_back(&runs[member]);
      needs.push_back(members[member]);
    }
    visit(together, plan_pass(model.architecture, needs, device), documents);
  }
}

/// In groups that share a model and all rules for its input.
std::map<std::string, std::vector<LocatedRun>> locate_runs(std::deque<ProbedRun>& runs, const MovedWeights& moved,
                                                           std::optional<bool> check) {
  const MovedSet moved_set(moved);
  std::map<std::string, std::vector<LocatedRun>> alike;
  for (ProbedRun& answer : runs) {
    const RunSettings settings = with_origin(answer.run.settings, moved_set.of(answer.run));
    const RunSummary& summary = answer.run.summary;
    LocatedRun run{settings, locate_origin(settings, summary.inputs, summary.d_sae, HubSettings::from_environment()),
                   &answer};
    run.rule = RunVerdict(answer.run).rule_for(run.dictionary, check);
    const ModelSettings& model = run.dictionary.model.resolved;
    const Json rules{model.name,
                     model.revision,
                     run.dictionary.recipe.context_size,
                     run.dictionary.recipe.prepend_bos,
                     settings.compute.precision,
                     settings.corpus.special_tokens,
                     settings.corpus.mask_tokens};
    alike[rules.dump()].push_back(std::move(run));
  }
  return alike;
}

StoredTokenizer tokenizer_of(const RunReader& run, const ModelSettings& model) {
  if (StoredTokenizer stored = run.motifs.value().tokenizer(); !stored.json.empty()) return stored;
  if (model.name.empty())
    bad_input(
        "the activations were made elsewhere, so their tokenizer is not known. Name their model with --model.name");
  return load_tokenizer(model, run.graphs.vocabulary(), HubSettings::from_environment());
}

}  // namespace

void probe_by_motifs(std::deque<ProbedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                     const MovedWeights& moved) {
  for (ProbedRun& answer : runs) {
    const RunReader& run = answer.run;
    if (!run.motifs) bad_input("{}", run.how_to_add("motifs"));
    const RunSettings settings = with_origin(run.settings, moved);
    const auto [json, bos] = tokenizer_of(run, settings.model);
    const Tokenizer tokenizer(JsonFields(parse_json(json, run.motifs->path().string()), run.motifs->path().string()));
    const CorpusModel reader{&tokenizer, bos, settings.dictionary.input.prepend_bos.value_or(true), settings.model.name,
                             settings.model.revision};
    Ragged<TokenId> documents;
    answer.texts =
        std::make_shared<const ProbedTexts>(read_probed_texts({reader, settings.corpus}, typed, file, documents));
    const MotifPredictor predictor(*run.motifs, run.vocabulary, tokenizer.size());
    for_each_batch(documents, predicted_at_once,
                   [&](const Ragged<TokenId>& batch) { answer.codes.add(predictor.predict(batch)); });
  }
}

void probe_runs(std::deque<ProbedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                const MovedWeights& moved, std::optional<bool> check, const std::function<Device(Precision)>& device) {
  for (auto& [rules, alike] : locate_runs(runs, moved, check))
    for_each_pass(alike, typed, file, device(alike.front().settings.compute.precision), encode_in_batches);
}

JobCost probe_cost(std::deque<ProbedRun>& runs, const std::optional<std::string>& typed, const PromptFile& file,
                   const MovedWeights& moved, const std::function<Machine(Precision)>& machine) {
  JobCost cost;
  for (auto& [rules, alike] : locate_runs(runs, moved, {})) {
    const Machine used = machine(alike.front().settings.compute.precision);
    const auto add = [&](const std::vector<LocatedRun*>& together, const PassPlan& plan,
                         const Ragged<TokenId>& documents) {
      PlannedPass pass{.model = &together.front()->dictionary.model.architecture, .plan = plan};
      for (const LocatedRun* run : together) {
        pass.recipes.push_back(run->dictionary.recipe);
        pass.dictionaries.push_back(run->dictionary.config);
      }
      cost.add(used, pass.work("probe", static_cast<double>(documents.total()), used, cost));
    };
    for_each_pass(alike, typed, file, used.device, add);
  }
  return cost;
}

}  // namespace mechgraph
