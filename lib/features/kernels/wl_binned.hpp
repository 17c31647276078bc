#pragma once

#include "features/kernels/kernels.hpp"

// With s the sum of a node's edge weights and B bins, its first label is min(B - 1, floor(B ln(1 + s) / ln(1 + S))). S
// = max-events x window x (window + 1) is fixed, so that a pair's value does not depend on the other features.

namespace mechgraph {

/// A node's label starts as the log-scaled bin of its strength, and then, `iterations` times, becomes the weighted mean
/// of its neighbours' labels. The map is the histogram of the last labels.
std::vector<MapEntry> wl_binned_map(const FeatureGraph& graph, const KernelInputs& inputs);
/// The histogram of the first labels.
std::vector<MapEntry> wl_no_edges_map(const FeatureGraph& graph, const KernelInputs& inputs);
/// As `wl_binned_map`, with the first labels permuted by the seed and the feature's id.
std::vector<MapEntry> wl_shuffled_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_bin(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

// The two maps below run once over out-edges and once over in-edges. The keys of the second histogram start at `bins`.

/// Each edge points from the node that is later in the list to the earlier.
std::vector<MapEntry> wl_triangular_map(const FeatureGraph& graph, const KernelInputs& inputs);
/// a -> b counts the pairs of positions with a before b, and is kept if that alone reaches the least weight.
std::vector<MapEntry> wl_directed_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_directed_bin(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

}  // namespace mechgraph
