#pragma once

#include "command.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {

/// The jobs of a sweep: the activations if any are to be collected, an array of the tasks that are not
/// done, and the merge.
PlannedJob plan_sweep(const Sweep& sweep, const Platform& platform);

}  // namespace mechgraph
