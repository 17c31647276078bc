#include "engine/attribution_graph/row_sweep.hpp"

#include <numeric>
#include <utility>

#include "engine/attribution_graph/influence.hpp"

namespace mechgraph {

Index most_edges(const AttributionGraph& graph, std::optional<Index> most_features) {
  std::vector<Index> lengths;
  Index of_logits = 0;
  // By position, the token and all nodes of the layers so far.
  std::vector<Index> below(graph.positions, 1);
  std::vector<Index> reached(graph.positions);
  for (Index layer = 0; layer <= graph.layers; ++layer) {
    std::partial_sum(below.begin(), below.end(), reached.begin());
    for (Index& count : below) ++count;
    const Range targets = graph.targets_in(layer);
    if (layer == graph.layers) of_logits = targets.size() * reached.back();
    for (Index node = targets.begin; node < targets.end && layer < graph.layers; ++node) {
      lengths.push_back(reached[graph.nodes[node].position]);
      ++below[graph.nodes[node].position];
    }
  }
  const auto end = lengths.begin() + std::min(std::ssize(lengths), most_features.value_or(std::ssize(lengths)));
  std::ranges::nth_element(lengths, end, std::greater());
  return std::accumulate(lengths.begin(), end, of_logits);
}

RowSweep::RowSweep(AttributionGraph graph, std::optional<Index> most_features)
    : graph_(std::move(graph)),
      features_(graph_.nodes_of(GraphNode::Kind::feature).size()),
      limit_(std::min(features_, most_features.value_or(features_))),
      influence_(graph_.size()),
      is_chosen_(features_, true) {}

std::vector<Index> RowSweep::start_layer(Index layer) {
  if (limit_ < features_ && layer < graph_.layers) {
    hand_on_influence(graph_, layer + 1, influence_);
    // The influence of lower layers can only grow, so a feature that drops out here would never return.
    std::vector<Index> order(features_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::nth_element(order, order.begin() + limit_, std::greater(),
                             [&](Index feature) { return std::pair(influence_[feature], feature); });
    for (Index place = 0; place < features_; ++place) {
      is_chosen_[order[place]] = place < limit_;
      if (place >= limit_) graph_.rows[order[place]] = EdgeRow();
    }
  }
  std::vector<Index> wanted;
  const Range targets = graph_.targets_in(layer);
  for (Index node = targets.begin; node < targets.end; ++node) {
    if (node >= features_ || is_chosen_[node]) wanted.push_back(node);
  }
  return wanted;
}

AttributionGraph RowSweep::finish() && {
  graph_.left_out = features_ - limit_;
  if (graph_.left_out == 0) return std::move(graph_);
  std::vector<Index> new_places(graph_.size());
  Index kept = 0;
  for (Index node = 0; node < graph_.size(); ++node) {
    const bool stays = node >= features_ || is_chosen_[node];
    new_places[node] =
        stays ? kept++ : graph_.error_at(graph_.nodes[node].layer, graph_.nodes[node].position) - graph_.left_out;
  }
  std::vector<GraphNode> nodes;
  std::vector<EdgeRow> rows;
  std::vector<float> sums(kept);
  for (Index node = 0; node < graph_.size(); ++node) {
    if (node < features_ && !is_chosen_[node]) continue;
    nodes.push_back(graph_.nodes[node]);
    EdgeRow& row = rows.emplace_back();
    if (graph_.rows[node].empty()) continue;
    for (const auto [source, weight] : std::exchange(graph_.rows[node], {})) sums[new_places[source]] += weight;
    for (std::int32_t source = 0; source < kept; ++source) {
      if (sums[source] != 0) row.push_back({source, std::exchange(sums[source], 0)});
    }
  }
  graph_.nodes = std::move(nodes);
  graph_.rows = std::move(rows);
  return std::move(graph_);
}

}  // namespace mechgraph
