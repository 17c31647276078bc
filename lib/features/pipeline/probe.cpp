#include "features/pipeline/probe.hpp"

#include "features/formats/encoder.hpp"
#include "features/inputs/model_text.hpp"
#include "features/pipeline/origin.hpp"

namespace mechgraph {
namespace {

struct ProbedRun {
  RunSettings settings;
  PretrainedDictionary dictionary;
  /// Among all that are probed.
  Index place;
};

/// The runs share a model and all rules for its input.
void probe_together(std::vector<ProbedRun>& runs, const std::string& text, std::vector<ProbedText>& results) {
  const RunSettings& settings = runs.front().settings;
  const PretrainedModel& model = runs.front().dictionary.model;
  const Tokenizer tokenizer(model.tokenizer, model.architecture.vocabulary);
  const CorpusModel reader = corpus_model(model, tokenizer, runs.front().dictionary.recipe.prepend_bos);
  const DocumentTokenizer tokenize(reader, settings.corpus);
  Ragged<TokenId> documents;
  tokenize({text}, documents);
  if (documents.total() == 0) bad_input("the text has no tokens");

  const Device device{settings.compute.precision, "", host_budget(1)};
  std::vector<PassMember> members;
  for (ProbedRun& run : runs) {
    TokenFilter& filter = run.dictionary.recipe.filter;
    if (filter.masks_special) filter.masked_ids.merge(reader.named_special_ids());
    filter.masked_ids.merge(settings.corpus.masked_ids(tokenizer));
    if (const std::optional<TokenId> start = tokenize.options().markers.start()) filter.masked_ids.insert(*start);
    members.push_back(pass_member(run.dictionary, device));
  }
  const Ragged<Index> passes = plan_passes(model.architecture, members, device);
  for (Index pass = 0; pass < passes.rows(); ++pass) {
    std::vector<const PretrainedDictionary*> dictionaries;
    std::vector<Index> all;
    for (const Index member : passes[pass]) {
      all.push_back(std::ssize(dictionaries));
      dictionaries.push_back(&runs[member].dictionary);
    }
    const std::vector<Encoded> encoded = load_encoder(dictionaries, device)(documents, all);
    for (const Index i : all) results[runs[passes[pass][i]].place] = {documents.values, encoded[i].codes};
  }
}

}  // namespace

std::vector<ProbedText> probe_runs(const std::deque<RunReader>& runs, const std::string& text,
                                   const MovedWeights& moved) {
  std::map<std::string, std::vector<ProbedRun>> alike;
  for (Index place = 0; place < std::ssize(runs); ++place) {
    const RunSettings settings = with_origin(runs[place].settings, moved);
    const Json& summary = runs[place].summary;
    ProbedRun run{settings,
                  locate_origin(settings, summary.at("inputs"), summary.at("d_sae"), HubSettings::from_environment()),
                  place};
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
  std::vector<ProbedText> results(runs.size());
  for (auto& group : alike) probe_together(group.second, text, results);
  return results;
}

}  // namespace mechgraph
