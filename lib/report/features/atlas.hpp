#pragma once

#include "features/pipeline/finished_run.hpp"

namespace mechgraph {

/// Collective. The report's data on every feature: index, maps and details. It is kept if it is of these graphs and
/// maps. The root holds the report's lock.
void write_atlas(const Communicator& comm, const FinishedRun& run);

}  // namespace mechgraph
