#include "features/pipeline/evaluation.hpp"

#include <deque>

#include "base/progress.hpp"
#include "engine/dictionary/splicer.hpp"
#include "features/inputs/scores.hpp"
#include "features/pipeline/cost.hpp"
#include "features/pipeline/pass.hpp"
#include "features/pipeline/row_sample.hpp"
#include "job/set_output.hpp"

namespace mechgraph {
namespace {

/// The ranks take the sample in runs of rows of this size, so that their number does not change the batches.
constexpr Index evaluated_run_tokens = 2048;
/// A data set of the hub may be far too large to fetch, so without corpus.max-tokens only its start is sampled.
constexpr Index sampled_hub_tokens = 2'000'000;

/// None where they are not known.
std::optional<TrainedRows> trained_rows_of(const PretrainedDictionary& dictionary) {
  if (dictionary.training.is_null()) return std::nullopt;
  return TrainedRows::read(dictionary.weights.file.parent_path(), dictionary.recipe.context_size,
                           dictionary.recipe.prepend_bos);
}

/// Collective. The runs share a pass, and so a sample. `names` are theirs within the set.
std::vector<DictionaryEvaluation> evaluate_together(const Communicator& comm,
                                                    const std::vector<const LocatedInputs*>& all_inputs,
                                                    const std::vector<std::string>& names, Index tokens,
                                                    const Device& device) {
  const ModelText& text = all_inputs.front()->text();
  const PretrainedDictionary& first = all_inputs.front()->dictionary();
  HubSettings hub = HubSettings::for_rank(comm.rank());
  hub.hashes = false;
  const PretrainedModel model = comm.root_first([&] { return locate_model(first.model.resolved, hub); });
  text.prepare(device);
  std::vector<InputRecipe> recipes;
  std::vector<CodeTally> tallies;
  for (const LocatedInputs* inputs : all_inputs) {
    recipes.push_back(inputs->dictionary().recipe);
    tallies.emplace_back(inputs->d_sae());
  }
  const PassPlan plan = comm.agreed([&] { return plan_of_runs(all_inputs, device, PassKind::splicing); });
  note_turns("evaluate", model.architecture, first.recipe.context_size, plan);
  LoadedDictionaries loaded = comm.agreed([&] { return LoadedDictionaries(uses_of(all_inputs), plan, &text); });
  std::vector<DictionaryEvaluation> results(all_inputs.size());
  std::vector<TrainedRows> trained;
  for (Index i = 0; i < std::ssize(all_inputs); ++i) {
    about_member(names[i], [&] {
      comm.agree([&] {
        results[i].health = loaded.check(i).value();
        if (std::optional<TrainedRows> rows = trained_rows_of(all_inputs[i]->dictionary())) {
          trained.push_back(std::move(*rows));
          results[i].trained_tokens = 0;
        }
      });
    });
  }
  PassDictionaries dictionaries = std::move(loaded).release();
  const RowSample sample(comm, text.corpus, first.recipe, model.architecture.bos, trained, tokens);

  std::vector<SplicedLoss> losses(all_inputs.size());
  comm.agree([&] {
    std::vector<Ragged<TokenId>> runs(ceil_div(sample.rows.total(), evaluated_run_tokens));
    for (Index row = 0; row < sample.rows.rows(); ++row)
      runs[sample.rows.offsets[row] / evaluated_run_tokens].push_back(sample.rows[row]);
    Splicer splicer(*model.checkpoint(), recipes, plan);
    Progress progress("evaluate", "tokens", sample.rows.total());
    Texts mine;
    for (Index run = comm.rank(); run < std::ssize(runs); run += comm.size()) mine.push_back(&runs[run]);
    splicer.measure(mine, dictionaries, [&](Index number, const std::vector<Splicer::Result>& found) {
      for (std::size_t i = 0; i < found.size(); ++i) {
        tallies[i].add(found[i].encoded);
        losses[i].add(found[i].loss);
      }
      progress.update(std::min((number + 1) * comm.size() * evaluated_run_tokens, sample.rows.total()));
    });
  });
  for (std::size_t i = 0; i < all_inputs.size(); ++i) {
    static_cast<CodeScores&>(results[i]) = tallies[i].scores(comm);
    results[i].dictionary = all_inputs[i]->dictionary().description();
    results[i].corpus_tokens = sample.corpus_tokens;
    if (results[i].trained_tokens) results[i].trained_tokens = sample.trained_tokens;
    results[i].spliced = score_loss(comm, losses[i]);
  }
  return results;
}

/// Collective. The members' inputs, found and checked, which go into `located`.
std::vector<const LocatedInputs*> locate_members(const Communicator& comm, const std::vector<RunMember>& members,
                                                 Index tokens, std::deque<LocatedInputs>& located) {
  CheckedTexts texts;
  std::vector<const LocatedInputs*> all_inputs;
  for (const RunMember& member : members) {
    about_member(member.name, [&] {
      comm.agree([&] { member.settings.check(); });
      if (!member.settings.activations.empty())
        throw AgreedError("evaluate runs the model on a corpus. Leave out --activations");
      RunSettings settings = member.settings;
      if (settings.corpus.is_on_hub() && !settings.corpus.max_tokens) {
        settings.corpus.max_tokens = std::max(sampled_hub_tokens, tokens);
        if (all_inputs.empty())
          note("evaluate: sampling the start of the data set. --corpus.max-tokens says how much of it");
      }
      all_inputs.push_back(&located.emplace_back(comm, settings, texts));
      if (all_inputs.back()->dictionary().config.is_cross_layer)
        throw AgreedError("one layer of a cross-layer transcoder predicts nothing alone, so it cannot be spliced in");
    });
  }
  return all_inputs;
}

}  // namespace

JobCost evaluation_cost(const std::vector<RunMember>& members, Index tokens, const Machine& machine) {
  const Communicator self = Communicator::self();
  std::deque<LocatedInputs> located;
  const std::vector<const LocatedInputs*> all_inputs = locate_members(self, members, tokens, located);
  const Ragged<Index> passes = group_into_passes(self, all_inputs, machine.device, PassKind::splicing);
  JobCost cost;
  for (Index number = 0; number < passes.rows(); ++number) {
    std::vector<const LocatedInputs*> together;
    std::vector<TrainedRows> trained;
    for (const Index place : passes[number]) {
      together.push_back(all_inputs[place]);
      if (std::optional<TrainedRows> rows = trained_rows_of(all_inputs[place]->dictionary()))
        trained.push_back(std::move(*rows));
    }
    const ModelText& text = together.front()->text();
    const PretrainedDictionary& first = together.front()->dictionary();
    locate_model(first.model.resolved, HubSettings::from_environment());
    const Index in_corpus = text.corpus.expected_tokens();
    const Index sampled =
        can_tokenize_all(text, in_corpus)
            ? RowSample(self, text.corpus, first.recipe, first.model.architecture.bos, trained, tokens).rows.total()
            : std::min(tokens, in_corpus);
    note_corpus(text, in_corpus, machine, cost);
    cost.add(machine, planned_pass(together, machine.device, PassKind::splicing)
                          .work("evaluate", static_cast<double>(sampled), machine, cost));
  }
  return cost;
}

std::vector<DictionaryEvaluation> evaluate_dictionaries(const Communicator& comm, const std::vector<RunMember>& members,
                                                        Index tokens, const Device& device) {
  std::deque<LocatedInputs> located;
  const std::vector<const LocatedInputs*> all_inputs = locate_members(comm, members, tokens, located);
  const Ragged<Index> passes = group_into_passes(comm, all_inputs, device, PassKind::splicing);
  std::vector<DictionaryEvaluation> results(members.size());
  for (Index number = 0; number < passes.rows(); ++number) {
    std::vector<const LocatedInputs*> together;
    std::vector<std::string> names;
    for (const Index place : passes[number]) {
      together.push_back(all_inputs[place]);
      names.push_back(members[place].name);
    }
    const std::vector<DictionaryEvaluation> found = evaluate_together(comm, together, names, tokens, device);
    for (std::size_t i = 0; i < found.size(); ++i) results[passes[number][i]] = found[i];
  }
  return results;
}

}  // namespace mechgraph
