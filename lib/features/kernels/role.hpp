#pragma once

#include "features/kernels/kernels.hpp"

namespace mechgraph {

/// The role graph's scores by (role, token). Each role is scaled to unit length, and `at` to 1.5.
std::vector<MapEntry> role_map(const FeatureGraph& graph, const GraphSettings& graphs, const KernelSettings& settings);

}  // namespace mechgraph
