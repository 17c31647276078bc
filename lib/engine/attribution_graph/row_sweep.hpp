#pragma once

#include <optional>

#include "engine/attribution_graph/attribution_graph.hpp"

namespace mechgraph {

/// The most edges that a sweep of this graph can hold.
Index most_edges(const AttributionGraph& graph, std::optional<Index> most_features);

/// Fills a graph's rows, a layer at a time from the logits down. Under a limit on the features, a layer's influence is
/// known before its rows are, so only the features that are then among the most influential get one.
class RowSweep {
 public:
  RowSweep(AttributionGraph graph, std::optional<Index> most_features);

  /// The nodes of the layer that need rows, in rising order.
  std::vector<Index> start_layer(Index layer);
  void set_row(Index target, EdgeRow row) { graph_.rows[target] = std::move(row); }
  /// A feature past the limit becomes part of the error of its layer and position, so that each row keeps its sum.
  AttributionGraph finish() &&;

 private:
  AttributionGraph graph_;
  Index features_, limit_;
  std::vector<double> influence_;
  /// For each feature, whether it was chosen to get a row.
  std::vector<bool> is_chosen_;
};

}  // namespace mechgraph
