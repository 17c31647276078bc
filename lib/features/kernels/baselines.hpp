#pragma once

// The maps that the paper compares its kernel with. None reads the structure of a graph.

#include "features/kernels/kernels.hpp"

namespace mechgraph {

std::vector<MapEntry> decoder_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_dimension(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

/// Keyed by token id. The histogram has each node's count, and the set has 1.
std::vector<MapEntry> histogram_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::vector<MapEntry> token_set_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_token(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

/// The edge weights, by a x top-tokens + b for node ranks a < b.
std::vector<MapEntry> cooccurrence_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_rank_pair(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

}  // namespace mechgraph
