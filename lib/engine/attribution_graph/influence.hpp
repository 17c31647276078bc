#pragma once

#include "engine/attribution_graph/attribution_graph.hpp"

namespace mechgraph {

/// The sum of the magnitudes of a row's weights. An edge's *share* is its magnitude over this sum.
double total_magnitude(const EdgeRow& row);

/// What a node hands on to its sources: its influence, or for a logit its probability.
inline double carried_by(const GraphNode& node, double influence) {
  return node.kind == GraphNode::Kind::logit ? node.value : influence;
}

/// Divides what a layer's targets carry among their sources, by the edges' shares. Do the highest layer first.
void hand_on_influence(const AttributionGraph& graph, Index layer, std::vector<double>& influence);

/// For each node, the sum over its paths to a logit of the product of their shares and that logit's probability.
std::vector<double> influence_of(const AttributionGraph& graph);

struct GraphScores {
  /// Of the influence that ends in tokens or errors, the part that ends in tokens.
  double replacement;
  /// The share of a node's inputs that are no errors, averaged over all nodes by what they carry.
  double completeness;
};

GraphScores scores_of(const AttributionGraph& graph, const std::vector<double>& influence);

}  // namespace mechgraph
