#include "features/kernels/wl_binned.hpp"

#include <cmath>
#include <map>

namespace mechgraph {
namespace {

/// For each node, the sum over its edges of weight x the other end's value.
std::vector<Index> neighbor_sums(const FeatureGraph& graph, const std::vector<Index>& values) {
  std::vector<Index> sums(values.size());
  for (const Edge& edge : graph.edges) {
    sums[edge.a] += edge.weight * values[edge.b];
    sums[edge.b] += edge.weight * values[edge.a];
  }
  return sums;
}

}  // namespace

std::vector<MapEntry> wl_binned_map(const FeatureGraph& graph, const GraphSettings& graphs,
                                    const KernelSettings& settings) {
  const std::vector<Index> strengths = neighbor_sums(graph, std::vector<Index>(graph.nodes.size(), 1));
  const double scale = std::log(1.0 + graphs.max_strength());
  std::vector<Index> labels(strengths.size());
  for (std::size_t node = 0; node < labels.size(); ++node) {
    const auto bin = static_cast<Index>(settings.bins * std::log(1.0 + strengths[node]) / scale);
    labels[node] = std::min(settings.bins - 1, bin);
  }
  for (Index iteration = 0; iteration < settings.iterations; ++iteration) {
    const std::vector<Index> sums = neighbor_sums(graph, labels);
    for (std::size_t node = 0; node < labels.size(); ++node) {
      // The mean with halves rounded up, exact in integers. An isolated node keeps its label.
      if (strengths[node] > 0) labels[node] = (2 * sums[node] + strengths[node]) / (2 * strengths[node]);
    }
  }
  std::map<Index, double> histogram;
  for (const Index label : labels) ++histogram[label];
  std::vector<MapEntry> map;
  map.reserve(histogram.size());
  for (const auto& [label, count] : histogram) map.push_back({label, count});
  return map;
}

}  // namespace mechgraph
