#include "features/kernels/wl_subtree.hpp"

#include "base/random.hpp"

namespace mechgraph {

std::vector<MapEntry> wl_subtree_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<std::uint64_t> labels;
  std::vector<MapEntry> map;
  for (const Node& node : graph.nodes) {
    labels.push_back(node.token);
    map.push_back({node.token, 1});
  }
  for (Index iteration = 0; iteration < inputs.settings.iterations; ++iteration) {
    // A sum of hashes stands for the multiset. The offset is there because mix_bits leaves 0 as it is.
    std::vector<std::uint64_t> neighbors(labels.size());
    for (const Edge& edge : graph.edges) {
      neighbors[edge.a] += mix_bits(labels[edge.b] + 1);
      neighbors[edge.b] += mix_bits(labels[edge.a] + 1);
    }
    for (std::size_t node = 0; node < labels.size(); ++node) {
      labels[node] = mix_bits(mix_bits(~labels[node]) ^ mix_bits(neighbors[node])) | std::uint64_t{1} << 63;
      map.push_back({static_cast<std::int64_t>(labels[node]), 1});
    }
  }
  merge_keys(map);
  return map;
}

std::string describe_subtree(std::int64_t key, const KernelInputs& /*inputs*/, const Vocabulary& vocabulary) {
  return key < 0 ? "a subtree" : vocabulary.quoted(static_cast<TokenId>(key));
}

}  // namespace mechgraph
