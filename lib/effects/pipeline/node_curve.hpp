#pragma once

#include "effects/pipeline/ablation_plan.hpp"
#include "effects/pipeline/feature_experiment.hpp"
#include "effects/results/effects_result.hpp"

// Let F(C) be the mean logit difference when all nodes outside C are replaced, where a node is a feature or a
// dictionary's error. Faithfulness is (F(C) - F(none)) / (F(all) - F(none)). Completeness is the same for the nodes
// outside C, so its best value is 0.

namespace mechgraph {

/// Collective. Measures the curve on the test prompts, or if the task has none, on `of_effects`. By default the first
/// third of the blocks stays intact, as in Marks et al., unless the other blocks then carry too little for a curve.
NodeCurve measure_node_curve(Output& out, FeatureExperiment& experiment, const Effects& effects, Prompts of_effects,
                             const std::string& split_of_effects);

}  // namespace mechgraph
