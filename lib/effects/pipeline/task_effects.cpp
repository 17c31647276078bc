#include "effects/pipeline/task_effects.hpp"

#include <numeric>

#include "circuits/pipeline/experiment.hpp"
#include "effects/pipeline/summed_piece.hpp"
#include "engine/effects/effects.hpp"

namespace mechgraph {

Effects estimate_effects(Output& out, FeatureExperiment& experiment, Prompts prompts, EffectsResult& result) {
  const TaskFeatureSettings& settings = experiment.settings();
  const EffectLayout layout(experiment.dictionaries().configs());
  const Index dictionaries = std::ssize(layout.dictionaries);
  const std::vector<Range> batches = experiment.cut(prompts, settings.ablation == Ablation::mean);
  // Attribution patching has no work beyond what the dictionaries share, so there a batch is one job.
  const Index jobs = settings.points() == 1 ? 1 : dictionaries;
  const auto start = [&](Index i) {
    const auto batch = std::make_shared<BatchEffects>(
        experiment.model(), prompts.subspan(batches[i].begin, batches[i].size()), settings.ablation);
    return [&, batch](Index job, std::span<double> own) {
      for (Index dictionary = job; dictionary < dictionaries; dictionary += jobs)
        batch->add(dictionary, settings.points(), layout, own);
    };
  };
  std::vector<double> sums =
      sum_over_batches(out, {"effects", experiment.fingerprint(), layout.all.size(), ResultFolder::presentation()},
                       {batches, jobs, start, [&] { experiment.check_task(); }});
  const Index count = std::ssize(prompts);
  result.logit_difference = sums[layout.logit_difference] / count;
  Effects effects;
  for (Index i = 0; i < dictionaries; ++i) {
    const EffectLayout::OfDictionary& places = layout.dictionaries[i];
    const std::span<double> own = part(sums, places.features);
    for (double& effect : own) effect /= count;
    effects.features.emplace_back(own.begin(), own.end());
    DictionaryEffects& entry = result.dictionaries[i];
    entry.explained_variance = Reconstruction::unflatten(part(sums, places.fit)).explained_variance();
    entry.feature_effect = std::accumulate(own.begin(), own.end(), 0.0);
    entry.error_effect = effects.errors.emplace_back(sums[places.error] / count);
  }
  return effects;
}

void add_true_effects(Output& out, FeatureExperiment& experiment, Prompts prompts, const Effects& effects,
                      const std::vector<AblatedSet>& sets, const FeatureNames& names, EffectsResult& result) {
  const TaskFeatureSettings& settings = experiment.settings();
  // The intact model comes first. Each other ablation has a place in the result.
  std::vector<FeatureAblation> ablations{{settings.ablation}};
  std::vector<double*> places{nullptr};
  const auto add = [&](const AblatedSet& set, Ablation ablation, double& place) {
    ablations.push_back({ablation, set.parts});
    places.push_back(&place);
  };
  for (const AblatedSet& set : sets) result.ablated.push_back({set.name, set.effect(effects)});
  for (std::size_t i = 0; i < sets.size(); ++i) {
    for (const Ablation ablation : {Ablation::interchange, Ablation::mean, Ablation::zero}) {
      if (experiment.can_ablate(ablation, prompts))
        add(sets[i], ablation, result.ablated[i].true_effects[ablation_names[static_cast<std::size_t>(ablation)]]);
    }
  }
  Index place = 0;
  for (const RankedTerm& term : ranked_terms(effects.features, settings.ablate_top))
    add(AblatedSet::of(term, false, names), settings.ablation, result.features[place++].true_effect.emplace());
  place = 0;
  for (const RankedTerm& term : ranked_terms(names.by_family(effects.features), settings.ablate_top))
    add(AblatedSet::of(term, true, names), settings.ablation, result.families[place++].true_effect.emplace());
  if (ablations.size() == 1) return;
  const std::vector<double> differences = experiment.measure(out, "ablations", prompts, ablations);
  for (std::size_t i = 1; i < places.size(); ++i) *places[i] = differences.front() - differences[i];
}

}  // namespace mechgraph
