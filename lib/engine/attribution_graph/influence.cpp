#include "engine/attribution_graph/influence.hpp"

#include <cmath>
#include <numeric>

namespace mechgraph {

double total_magnitude(const EdgeRow& row) {
  double total = 0;
  for (const InEdge& edge : row) total += std::abs(edge.weight);
  return std::max(total, 1e-10);
}

void hand_on_influence(const AttributionGraph& graph, Index layer, std::vector<double>& influence) {
  const Range targets = graph.targets_in(layer);
  for (Index target = targets.begin; target < targets.end; ++target) {
    const double factor = carried_by(graph.nodes[target], influence[target]) / total_magnitude(graph.rows[target]);
    for (const auto [source, weight] : graph.rows[target]) influence[source] += factor * std::abs(weight);
  }
}

std::vector<double> influence_of(const AttributionGraph& graph) {
  std::vector<double> influence(graph.size());
  for (Index layer = graph.layers; layer >= 0; --layer) hand_on_influence(graph, layer, influence);
  return influence;
}

GraphScores scores_of(const AttributionGraph& graph, const std::vector<double>& influence) {
  const auto sum_over = [&](GraphNode::Kind kind) {
    const Range nodes = graph.nodes_of(kind);
    return std::accumulate(influence.begin() + nodes.begin, influence.begin() + nodes.end, 0.0);
  };
  const double tokens = sum_over(GraphNode::Kind::token);
  const double errors = sum_over(GraphNode::Kind::error);
  double carried = 0;
  for (Index node = 0; node < graph.size(); ++node) carried += carried_by(graph.nodes[node], influence[node]);
  // What all nodes hand on to errors is the errors' influence.
  return {tokens / (tokens + errors), 1 - errors / carried};
}

}  // namespace mechgraph
