#include "effects/pipeline/effects_cost.hpp"

#include "features/inputs/pass_cost.hpp"

namespace mechgraph {
namespace {

double tokens_of(Prompts prompts) {
  double tokens = 0;
  for (const Prompt& prompt : prompts) tokens += static_cast<double>(prompt.tokens.size());
  return tokens;
}

}  // namespace

JobCost effects_cost(FeatureExperiment& experiment, Prompts prompts, const Machine& machine) {
  const TaskFeatureSettings& settings = experiment.settings();
  const Architecture& model = experiment.dictionaries().model().architecture;
  const Index longest = std::ssize(prompts.back().tokens);
  Index batch_tokens = 0;
  for (const Range batch : experiment.cut(prompts, settings.ablation == Ablation::mean))
    batch_tokens = std::max(batch_tokens, batch.size() * std::ssize(prompts[batch.end - 1].tokens));

  // All for one token. A later pass starts at its dictionary's block.
  const double whole = model.flop_per_token(model.layers(), longest);
  double encoders = 0;
  double after_each = 0;
  Index features = 0;
  for (const ChosenDictionaries::Member& member : experiment.dictionaries().members()) {
    encoders += encoder_flop(member.dictionary.config);
    after_each += whole - model.flop_per_token(member.hook().layer, longest);
    features += member.dictionary.config.d_sae;
  }
  const double start = (experiment.uses_corrupt() ? 2 : 1) * (whole + encoders);
  const double one_ablation = after_each / std::ssize(experiment.dictionaries().members());

  JobCost cost;
  const auto add = [&](const char* name, double flop, double disk_bytes) {
    cost.add(
        machine,
        {name, flop, machine.taken_by(experiment.device().budget) + batch_tokens * experiment.bytes_per_token(longest),
         reading_bytes(model, experiment.dictionaries().configs(), machine.device), disk_bytes});
  };
  add("effects", tokens_of(prompts) * (start + whole + 2.0 * (settings.points() - 1) * after_each),
      1e6 + 40.0 * features);
  if (const Index ablations = 2 * settings.ablate_top + std::ssize(settings.ablate); ablations > 0)
    add("ablations", tokens_of(prompts) * (start + ablations * one_ablation), 0);
  if (settings.curve) {
    // About 15 counts of nodes, in three ways, and the curve's ends. They start a third of the way up.
    constexpr double passes = 48 * 2.0 / 3;
    const std::vector<Prompt> test = experiment.prompts_of(Split::test, settings.curve_prompts);
    add("curve", tokens_of(test.empty() ? prompts : Prompts(test)) * (2 * start + passes * (whole + encoders)), 0);
  }
  return cost;
}

}  // namespace mechgraph
