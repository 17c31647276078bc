#include "engine/attribution_graph/intervention.hpp"

namespace mechgraph {

Intervention scaled_features(const AttributionGraph& graph, const std::vector<Index>& nodes, float factor) {
  Intervention clamps;
  for (const Index node : nodes) {
    const GraphNode& feature = graph.nodes[node];
    clamps.push_back({feature.layer, feature.position, feature.index, factor * feature.value});
  }
  return clamps;
}

std::optional<std::vector<double>> predicted_change(const AttributionGraph& graph, const Intervention& intervention,
                                                    bool is_direct) {
  const Index features = graph.nodes_of(GraphNode::Kind::feature).end;
  // Each node's change, as a multiple of its value.
  std::vector<double> ratios(graph.size());
  std::vector<bool> is_clamped(features);
  Index first = features;
  Index first_position = graph.positions;
  for (const FeatureClamp& clamp : intervention) {
    const Range found = graph.find_feature(clamp.layer, clamp.position, clamp.feature);
    if (found.size() == 0) return std::nullopt;
    ratios[found.begin] = double{clamp.value} / graph.nodes[found.begin].value - 1;
    is_clamped[found.begin] = true;
    first = std::min(first, found.begin);
    first_position = std::min(first_position, clamp.position);
  }
  const auto change_of = [&](Index target) {
    const EdgeRow& row = graph.rows[target];
    double change = 0;
    for (auto edge = std::ranges::lower_bound(row, first, {}, &InEdge::source); edge != row.end(); ++edge)
      change += edge->weight * ratios[edge->source];
    return change;
  };
  for (Index node = first; node < features && !is_direct; ++node) {
    if (!is_clamped[node] && graph.nodes[node].position >= first_position)
      ratios[node] = std::max(change_of(node) / graph.nodes[node].value, -1.0);
  }
  std::vector<double> changes;
  const Range logits = graph.nodes_of(GraphNode::Kind::logit);
  for (Index node = logits.begin; node < logits.end; ++node) changes.push_back(change_of(node));
  return changes;
}

std::vector<std::vector<double>> total_effects(const AttributionGraph& graph) {
  const Index features = graph.nodes_of(GraphNode::Kind::feature).end;
  const Range logits = graph.nodes_of(GraphNode::Kind::logit);
  std::vector effects(features, std::vector<double>(logits.size()));
  const auto from_features = [&](Index target) {
    const EdgeRow& row = graph.rows[target];
    return std::span(row.begin(), std::ranges::lower_bound(row, features, {}, &InEdge::source));
  };
  for (Index i = 0; i < logits.size(); ++i) {
    for (const auto [source, weight] : from_features(logits.begin + i)) effects[source][i] = weight;
  }
  for (Index target = features - 1; target >= 0; --target) {
    for (const auto [source, weight] : from_features(target)) {
      const double factor = weight / graph.nodes[target].value;
      for (Index i = 0; i < logits.size(); ++i) effects[source][i] += factor * effects[target][i];
    }
  }
  return effects;
}

}  // namespace mechgraph
