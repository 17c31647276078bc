#pragma once

#include "effects/pipeline/ablation_plan.hpp"
#include "effects/pipeline/feature_experiment.hpp"
#include "effects/results/effects_result.hpp"

namespace mechgraph {

/// Collective. Measures the curve on the test prompts, or if the task has none, on `of_effects`. By default the first
/// third of the blocks stays intact, as in Marks et al., unless the other blocks then carry too little for a curve.
NodeCurve measure_node_curve(Output& out, FeatureExperiment& experiment, const Effects& effects, Prompts of_effects,
                             const std::string& split_of_effects);

}  // namespace mechgraph
