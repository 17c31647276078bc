#include "engine/attribution_graph/attribution_graph.hpp"

#include <span>
#include <tuple>

namespace mechgraph {
namespace {

/// The range of the sorted nodes that have this key.
template <typename Key, typename Projection>
Range nodes_with(std::span<const GraphNode> nodes, const Key& key, const Projection& projection) {
  const auto found = std::ranges::equal_range(nodes, key, {}, projection);
  return {found.begin() - nodes.begin(), found.end() - nodes.begin()};
}

}  // namespace

AttributionGraph::AttributionGraph(Index layer_count, const std::vector<TokenId>& tokens,
                                   std::vector<GraphNode> features, const std::vector<GraphNode>& logits)
    : layers(layer_count), positions(std::ssize(tokens)), nodes(std::move(features)) {
  for (std::int32_t layer = 0; layer < layers; ++layer) {
    for (std::int32_t position = 0; position < positions; ++position)
      nodes.push_back({GraphNode::Kind::error, layer, position, -1, 1});
  }
  for (std::int32_t position = 0; position < positions; ++position)
    nodes.push_back({GraphNode::Kind::token, -1, position, tokens[position], 1});
  nodes.insert(nodes.end(), logits.begin(), logits.end());
  rows.resize(nodes.size());
}

Range AttributionGraph::nodes_of(GraphNode::Kind kind) const {
  return nodes_with(nodes, kind, &GraphNode::kind);
}

Index AttributionGraph::error_at(Index layer, Index position) const {
  return nodes_of(GraphNode::Kind::error).begin + layer * positions + position;
}

Range AttributionGraph::targets_in(Index layer) const {
  if (layer == layers) return nodes_of(GraphNode::Kind::logit);
  return nodes_with(std::span(nodes).first(nodes_of(GraphNode::Kind::feature).end), layer,
                    [](const GraphNode& node) { return Index{node.layer}; });
}

Range AttributionGraph::find_feature(Index layer, Index position, Index feature) const {
  return nodes_with(
      std::span(nodes).first(nodes_of(GraphNode::Kind::feature).end), std::tuple(layer, position, feature),
      [](const GraphNode& node) { return std::tuple<Index, Index, Index>(node.layer, node.position, node.index); });
}

Index AttributionGraph::edges() const {
  Index count = 0;
  for (const EdgeRow& row : rows) count += std::ssize(row);
  return count;
}

}  // namespace mechgraph
