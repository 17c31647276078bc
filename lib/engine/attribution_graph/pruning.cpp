#include "engine/attribution_graph/pruning.hpp"

#include <cmath>
#include <numeric>
#include <span>

#include "engine/attribution_graph/influence.hpp"

namespace mechgraph {
namespace {

using NodeKind = GraphNode::Kind;

/// Visits the edges between kept nodes, each with its flow, from the last target to the first.
template <typename Visit>
void for_each_flow(const AttributionGraph& graph, const std::vector<char>& is_kept, const Visit& visit) {
  double probability = 0;
  for (const GraphNode& node : graph.nodes) probability += carried_by(node, 0);
  std::vector<double> influence(graph.size());
  EdgeRow row;
  for (auto target = static_cast<std::int32_t>(graph.size()); target-- > 0;) {
    if (is_kept[target] == 0) continue;
    row.clear();
    std::ranges::copy_if(graph.rows[target], std::back_inserter(row),
                         [&](const InEdge& edge) { return is_kept[edge.source] != 0; });
    const double factor = carried_by(graph.nodes[target], influence[target]) / total_magnitude(row);
    for (const auto [source, weight] : row) {
      influence[source] += factor * std::abs(weight);
      visit(KeptEdge{source, target, weight, static_cast<float>(factor * weight / probability)});
    }
  }
}

/// Removes features and errors that lead nowhere, and features that nothing leads to, until none is left.
void remove_loose_ends(const AttributionGraph& graph, std::vector<char>& is_kept, std::vector<KeptEdge>& edges) {
  do {
    std::vector<bool> is_source(graph.size());
    std::vector<bool> is_target(graph.size());
    for (const KeptEdge& edge : edges) is_source[edge.source] = is_target[edge.target] = true;
    for (Index node = 0, end = graph.nodes_of(NodeKind::error).end; node < end; ++node) {
      if (!is_source[node] || (!is_target[node] && graph.nodes[node].kind == NodeKind::feature)) is_kept[node] = 0;
    }
  } while (std::erase_if(edges, [&](const KeptEdge& edge) {
             return is_kept[edge.source] == 0 || is_kept[edge.target] == 0;
           }) > 0);
}

}  // namespace

float cut_at_share(std::vector<float> scores, double share) {
  if (scores.empty() || share >= 1) return 0;
  double wanted = share * std::accumulate(scores.begin(), scores.end(), 0.0);
  std::span<float> candidates = scores;
  while (candidates.size() > 1) {
    const std::span<float> upper = candidates.first(candidates.size() / 2);
    std::ranges::nth_element(candidates, upper.end(), std::greater());
    const double held = std::accumulate(upper.begin(), upper.end(), 0.0);
    if (held >= wanted) {
      candidates = upper;
    } else {
      wanted -= held;
      candidates = candidates.subspan(upper.size());
    }
  }
  return candidates.front();
}

PrunedGraph prune(const AttributionGraph& graph, const std::vector<double>& influence, PruningThresholds thresholds) {
  std::vector<float> scores(influence.begin(), influence.end());
  const float least_influence = cut_at_share(scores, thresholds.nodes);
  std::vector<char> is_kept(graph.size());
  for (Index node = 0; node < graph.size(); ++node)
    is_kept[node] = static_cast<char>(graph.nodes[node].kind >= NodeKind::token || scores[node] >= least_influence);

  scores.clear();
  for_each_flow(graph, is_kept, [&](const KeptEdge& edge) { scores.push_back(std::abs(edge.flow)); });
  const float least_flow = cut_at_share(std::move(scores), thresholds.edges);
  PrunedGraph pruned;
  for_each_flow(graph, is_kept, [&](const KeptEdge& edge) {
    if (std::abs(edge.flow) >= least_flow) pruned.edges.push_back(edge);
  });
  std::ranges::stable_sort(pruned.edges, {}, &KeptEdge::target);

  remove_loose_ends(graph, is_kept, pruned.edges);
  for (Index node = 0; node < graph.size(); ++node) {
    if (is_kept[node] != 0) pruned.nodes.push_back(node);
  }
  return pruned;
}

std::vector<double> cumulative_shares(const std::vector<double>& influence) {
  std::vector<Index> order(influence.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index node) { return influence[node]; });
  std::vector<double> shares(influence.size());
  double sum = 0;
  for (const Index node : order) shares[node] = sum += influence[node];
  for (double& share : shares) share /= sum;
  return shares;
}

}  // namespace mechgraph
