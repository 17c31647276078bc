#pragma once

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Collective. The report's data on every feature: index, maps and details. It is kept if it is of these graphs and
/// maps. `folder` is the report's, within the output.
void write_atlas(Output& out, const Path& folder, const RunReader& run);

}  // namespace mechgraph
