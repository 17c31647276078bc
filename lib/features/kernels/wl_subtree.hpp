#pragma once

#include "features/kernels/kernels.hpp"

namespace mechgraph {

/// Shervashidze et al. 2011: counts of the labels of iterations 0 to h, weights ignored. A first label is the token id.
/// A later one is a negative 63-bit hash of the node's label and its neighbours', so no table is shared between graphs.
std::vector<MapEntry> wl_subtree_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_subtree(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

}  // namespace mechgraph
