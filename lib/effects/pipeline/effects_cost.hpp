#pragma once

#include "effects/pipeline/feature_experiment.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// The cost of all that `circuit features` measures on these prompts, whether its folder has some of that or not.
/// Refuses a batch that does not fit. The experiment is one for the machine's device.
JobCost effects_cost(FeatureExperiment& experiment, Prompts prompts, const Machine& machine);

}  // namespace mechgraph
