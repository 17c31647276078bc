#pragma once

#include "engine/attribution_graph/attribution_graph.hpp"

namespace mechgraph {

/// The shares of all influence that the kept nodes, and then the kept edges, hold.
struct PruningThresholds {
  double nodes = 0.8;
  double edges = 0.98;
};

struct KeptEdge {
  std::int32_t source, target;
  float weight;
  /// The part of the logits' probability that passes along this edge among the kept nodes, with the weight's sign.
  float flow;
};

struct PrunedGraph {
  /// The nodes are in rising order. The edges are ordered by target, and then by source.
  std::vector<Index> nodes;
  std::vector<KeptEdge> edges;
};

/// The least of the highest scores that together hold this share of their sum. No score is negative.
float cut_at_share(std::vector<float> scores, double share);

/// Prunes the graph as circuit-tracer does. All tokens and logits stay.
PrunedGraph prune(const AttributionGraph& graph, const std::vector<double>& influence, PruningThresholds thresholds);

/// For each node, the share of all influence that it and the more influential nodes hold.
std::vector<double> cumulative_shares(const std::vector<double>& influence);

}  // namespace mechgraph
