#pragma once

#include "engine/edge_search/adam.hpp"
#include "engine/edge_search/gumbel.hpp"

namespace mechgraph {

/// A Gumbel-sigmoid gate on each head and MLP, which switches off all edges out of it. A node pays for its share of the
/// model's products, so an MLP costs as much as twice the heads of its layer.
class NodeGates {
 public:
  /// `weight` is the price of all nodes together.
  NodeGates(const EdgeGraph& graph, double weight, double beta2);

  /// Draws the nodes' gates. Returns the drawn edges without those whose source is off.
  Gates draw(const Gates& edges, Random random);
  /// Takes a step from `gradient`, which is by the gates that `draw` returned, and turns it into the gradient by
  /// `edges`. Unless `is_priced`, nodes cost nothing in this step.
  void step(const Gates& edges, std::span<float> gradient, double rate, bool is_priced);

  /// The edges that neither leave nor enter a node whose logit is at most `limit`.
  Circuit edges_above(double limit) const;
  std::vector<std::span<float>> state() { return logits_.state(); }

 private:
  /// Calls visit(edge, source).
  template <typename Visit>
  void for_each_edge(const Visit& visit) const;

  const EdgeGraph* graph_;
  /// A logit for each source. The input has no gate, and its entries are not used.
  Adam logits_;
  std::vector<double> prices_;
  GateDraw drawn_;
};

}  // namespace mechgraph
