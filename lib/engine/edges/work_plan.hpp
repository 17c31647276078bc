#pragma once

#include <vector>

#include "engine/edge_graph/circuit.hpp"

namespace mechgraph {

/// What a pass over a batch must compute, and on which rows. Only the rows at which a prompt ends reach the logits,
/// except through a head's keys and values. So a node needs no rows, the batch's final rows, or all. Results of earlier
/// passes over the batch are used again while they hold.
class WorkPlan {
 public:
  /// A number of the batch's first rows, for each node and for each destination.
  struct Rows {
    std::vector<Index> nodes, destinations;
  };

  explicit WorkPlan(const EdgeGraph& graph) : graph_(&graph) {}

  void start_batch(Index rows, Index final_rows);
  /// No result holds any more.
  void forget() { gates_.clear(); }
  /// Plans a pass, and takes it as done. `wanted` has the edges that need a gradient, and is null if none does.
  void plan(const Gates& gates, const Circuit* wanted);

  const Gates& gates() const { return gates_; }
  /// The rows whose values the pass needs. An edge that is off needs its source's output for its gradient.
  const Rows& forward() const { return forward_; }
  /// The rows whose gradient is needed, and can differ from 0.
  const Rows& backward() const { return backward_; }
  bool computes_destination(Index destination) const { return destination_due_[destination]; }
  bool computes_node(Index node) const { return node_due_[node]; }

 private:
  void find_rows(const Gates& gates, const Circuit* wanted);

  const EdgeGraph* graph_;
  Index rows_ = 0;
  Index final_rows_ = 0;
  Gates gates_;
  Rows forward_, backward_;
  /// For each destination, the rows that earlier passes left valid.
  std::vector<Index> held_;
  std::vector<bool> destination_due_, node_due_;
};

}  // namespace mechgraph
