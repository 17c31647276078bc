#pragma once

#include <span>
#include <vector>

#include "engine/edge_graph/edge_graph.hpp"

namespace mechgraph {

/// For each edge, how much of its source reaches its destination: 1 is on and 0 is off.
using Gates = std::vector<float>;

/// A set of edges.
class Circuit {
 public:
  Circuit() = default;
  /// The full circuit if `on`, and else the empty one.
  Circuit(const EdgeGraph& graph, bool on) : on_(graph.edges(), on) {}
  static Circuit of(const EdgeGraph& graph, std::span<const Index> edges);
  /// The edges whose value is above 0.
  static Circuit where_positive(std::span<const float> values);
  /// The `count` edges of `allowed` with the highest values, the lower edge first on a tie.
  static Circuit highest(std::span<const float> values, Index count, const Circuit& allowed);

  bool has(Index edge) const { return on_[edge]; }
  void set(Index edge, bool on) { on_[edge] = on; }
  Circuit with(Index edge, bool on) const;
  Index size() const;
  std::vector<Index> edges() const;
  /// Its edges by falling value, the lower edge first on a tie.
  std::vector<Index> ranked(std::span<const float> values) const;
  Gates gates() const { return {on_.begin(), on_.end()}; }

  Circuit operator~() const;
  Circuit operator&(const Circuit& other) const;
  Circuit operator|(const Circuit& other) const { return ~(~*this & ~other); }
  bool operator==(const Circuit&) const = default;

 private:
  std::vector<bool> on_;
};

Circuit union_of(const EdgeGraph& graph, std::span<const Circuit> circuits);

/// For each node, and last for the logits: whether its output reaches the logits through gates that are not 0.
std::vector<bool> reaches_logits(const EdgeGraph& graph, std::span<const float> gates);

/// Without the edges that cannot reach the logits, which changes no output. Nodes that have no input stay: their
/// constants matter.
Circuit without_dead_ends(const EdgeGraph& graph, Circuit circuit);

/// Only the edges on a path from the input to the logits. Under interchange that changes no output, since a node
/// without inputs computes just what would replace it. Under zero or mean ablation it can.
Circuit on_paths(const EdgeGraph& graph, Circuit circuit);

std::vector<std::string> edge_names(const EdgeGraph& graph, const Circuit& circuit);

}  // namespace mechgraph
