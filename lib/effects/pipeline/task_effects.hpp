#pragma once

#include "effects/pipeline/ablation_plan.hpp"
#include "effects/pipeline/feature_experiment.hpp"
#include "effects/results/effects_result.hpp"

namespace mechgraph {

/// Collective. Estimates the effect of every feature from gradients. It gives `result`, which lists its dictionaries,
/// the logit difference and each dictionary's totals and fit.
Effects estimate_effects(Output& out, FeatureExperiment& experiment, Prompts prompts, EffectsResult& result);

/// Collective. Ablates the `sets`, and each of the top features and families that `result` lists, and adds what that
/// does to `result`.
void add_true_effects(Output& out, FeatureExperiment& experiment, Prompts prompts, const Effects& effects,
                      const std::vector<AblatedSet>& sets, const FeatureNames& names, EffectsResult& result);

}  // namespace mechgraph
