#pragma once

#include <vector>

#include "circuits/graph/circuit.hpp"

namespace mechgraph {

/// Tracks which results of earlier passes over one batch still hold, and so what a pass must compute.
class WorkPlan {
 public:
  explicit WorkPlan(const EdgeGraph& graph) : graph_(&graph) {}

  /// Nothing holds any more.
  void forget() { gates_.clear(); }
  /// Plans a pass, and takes it as done. Unless it is `complete`, nodes that cannot reach the logits are left out.
  void plan(const Gates& gates, bool complete);

  const Gates& gates() const { return gates_; }
  bool reaches_logits(Index node) const { return reaches_[node]; }
  bool computes_destination(Index destination) const { return destination_due_[destination]; }
  bool computes_node(Index node) const { return node_due_[node]; }

 private:
  const EdgeGraph* graph_;
  Gates gates_;
  std::vector<bool> reaches_, destination_due_, node_due_;
  /// Destinations that earlier passes left out although their inputs had changed.
  std::vector<bool> stale_;
};

}  // namespace mechgraph
