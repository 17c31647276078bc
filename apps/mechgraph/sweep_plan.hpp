#pragma once

#include "slurm/submission.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {

/// Collective. The jobs of a sweep: the activations if any are to be collected, an array of the tasks that are not
/// done, and the merge.
Submission plan_sweep(const Communicator& comm, const Sweep& sweep, const Site& site);

}  // namespace mechgraph
