#include "features/kernels/wl_binned.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/random.hpp"
#include "features/graphs/cooccurrence.hpp"

namespace mechgraph {
namespace {

/// A node's neighbours are the ends of the arcs that leave it.
class Averaging {
 public:
  Averaging(std::size_t nodes, std::vector<Arc> arcs, const KernelInputs& inputs)
      : arcs_(std::move(arcs)), strengths_(neighbor_sums(std::vector<Index>(nodes, 1))), labels_(nodes) {
    const Index bins = inputs.settings.bins;
    const double scale = std::log(1.0 + inputs.graphs.max_strength());
    for (std::size_t node = 0; node < nodes; ++node) {
      labels_[node] = std::min(bins - 1, static_cast<Index>(bins * std::log(1.0 + strengths_[node]) / scale));
    }
  }

  std::vector<MapEntry> histogram_after(Index iterations) {
    for (Index iteration = 0; iteration < iterations; ++iteration) {
      const std::vector<Index> sums = neighbor_sums(labels_);
      for (std::size_t node = 0; node < labels_.size(); ++node) {
        // The mean with halves rounded up, exact in integers. An isolated node keeps its label.
        if (strengths_[node] > 0) labels_[node] = (2 * sums[node] + strengths_[node]) / (2 * strengths_[node]);
      }
    }
    std::vector<MapEntry> histogram;
    histogram.reserve(labels_.size());
    for (const Index label : labels_) histogram.push_back({label, 1});
    merge_keys(histogram);
    return histogram;
  }

  void shuffle(Random random) { random.shuffle(labels_); }

 private:
  std::vector<Index> neighbor_sums(const std::vector<Index>& values) const {
    std::vector<Index> sums(values.size());
    for (const Arc& arc : arcs_) sums[arc.from] += arc.weight * values[arc.to];
    return sums;
  }

  std::vector<Arc> arcs_;
  std::vector<Index> strengths_;
  std::vector<Index> labels_;
};

Averaging undirected(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<Arc> arcs;
  for (const Edge& edge : graph.edges) {
    arcs.insert(arcs.end(), {{edge.a, edge.b, edge.weight}, {edge.b, edge.a, edge.weight}});
  }
  return {graph.nodes.size(), std::move(arcs), inputs};
}

std::vector<MapEntry> out_and_in(const FeatureGraph& graph, std::vector<Arc> arcs, const KernelInputs& inputs) {
  std::vector<MapEntry> map = Averaging(graph.nodes.size(), arcs, inputs).histogram_after(inputs.settings.iterations);
  for (Arc& arc : arcs) std::swap(arc.from, arc.to);
  for (const MapEntry& bin : Averaging(graph.nodes.size(), arcs, inputs).histogram_after(inputs.settings.iterations)) {
    map.push_back({inputs.settings.bins + bin.key, bin.value});
  }
  return map;
}

}  // namespace

std::vector<MapEntry> wl_binned_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  return undirected(graph, inputs).histogram_after(inputs.settings.iterations);
}

std::vector<MapEntry> wl_no_edges_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  return undirected(graph, inputs).histogram_after(0);
}

std::vector<MapEntry> wl_shuffled_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  Averaging averaging = undirected(graph, inputs);
  averaging.shuffle(Random(inputs.seed, "wl-shuffled", graph.id));
  return averaging.histogram_after(inputs.settings.iterations);
}

std::string describe_bin(std::int64_t key, const KernelInputs& /*inputs*/, const Vocabulary& /*vocabulary*/) {
  return fmt::format("bin {}", key);
}

std::vector<MapEntry> wl_triangular_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<Arc> arcs;
  arcs.reserve(graph.edges.size());
  for (const Edge& edge : graph.edges) arcs.push_back({edge.b, edge.a, edge.weight});
  return out_and_in(graph, std::move(arcs), inputs);
}

std::vector<MapEntry> wl_directed_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  return out_and_in(graph, arcs_in_text_order(graph.edges, inputs.graphs.min_cooccurrence), inputs);
}

std::string describe_directed_bin(std::int64_t key, const KernelInputs& inputs, const Vocabulary& /*vocabulary*/) {
  return fmt::format("{}-bin {}", key < inputs.settings.bins ? "out" : "in", key % inputs.settings.bins);
}

}  // namespace mechgraph
