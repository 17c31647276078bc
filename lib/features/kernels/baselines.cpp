#include "features/kernels/baselines.hpp"

#include <fmt/format.h>

namespace mechgraph {

std::vector<MapEntry> decoder_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<MapEntry> map;
  for (const float value : inputs.decoder->rows[graph.id]) map.push_back({std::ssize(map), value});
  return map;
}

std::string describe_dimension(std::int64_t key, const KernelInputs& /*inputs*/, const Vocabulary& /*vocabulary*/) {
  return fmt::format("dimension {}", key);
}

std::vector<MapEntry> histogram_map(const FeatureGraph& graph, const KernelInputs& /*inputs*/) {
  std::vector<MapEntry> map;
  map.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) map.push_back({node.token, static_cast<double>(node.count)});
  return map;
}

std::vector<MapEntry> token_set_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<MapEntry> map = histogram_map(graph, inputs);
  for (MapEntry& entry : map) entry.value = 1;
  return map;
}

std::string describe_token(std::int64_t key, const KernelInputs& /*inputs*/, const Vocabulary& vocabulary) {
  return vocabulary.quoted(static_cast<TokenId>(key));
}

std::vector<MapEntry> cooccurrence_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<MapEntry> map;
  map.reserve(graph.edges.size());
  for (const Edge& edge : graph.edges) {
    map.push_back({edge.a * inputs.graphs.top_tokens + edge.b, static_cast<double>(edge.weight)});
  }
  return map;
}

std::string describe_rank_pair(std::int64_t key, const KernelInputs& inputs, const Vocabulary& /*vocabulary*/) {
  return fmt::format("nodes {} and {}", key / inputs.graphs.top_tokens, key % inputs.graphs.top_tokens);
}

}  // namespace mechgraph
