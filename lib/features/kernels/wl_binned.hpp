#pragma once

#include "features/kernels/kernels.hpp"

namespace mechgraph {

/// A node's label starts as the log-scaled bin of its strength, and then, `iterations` times, becomes the weighted mean
/// of its neighbours' labels. The map is the histogram of the last labels.
std::vector<MapEntry> wl_binned_map(const FeatureGraph& graph, const GraphSettings& graphs,
                                    const KernelSettings& settings);

}  // namespace mechgraph
