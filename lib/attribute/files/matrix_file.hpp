#pragma once

#include "base/writing.hpp"
#include "engine/attribution_graph/attribution_graph.hpp"

namespace mechgraph {

inline constexpr const char* matrix_format = "mechgraph.attribution";

// Writes SLUG.h5, the graph before pruning. No function of this header is collective.

void write_matrix(const Target& target, const AttributionGraph& graph, const std::vector<double>& influence,
                  const std::string& fingerprint);
/// Refuses a file with another fingerprint.
AttributionGraph read_matrix(const Path& path, const std::string& fingerprint);
std::string read_matrix_fingerprint(const Path& path);

}  // namespace mechgraph
