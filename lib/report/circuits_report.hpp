#pragma once

#include "base/json.hpp"
#include "circuits/graph/circuit.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

/// Draws the report of a folder of circuits from its files, and returns the page's path. Not collective.
Path write_circuits_report(const RunFolder& folder);

/// The same for circuits that come without scores. `overlap` is `circuit overlap`'s result.
void write_overlap_report(const Path& page, const EdgeGraph& graph, const std::vector<Circuit>& circuits,
                          const Json& overlap);

}  // namespace mechgraph
