#pragma once

#include <map>

#include "base/json.hpp"
#include "engine/edge_graph/circuit.hpp"
#include "job/document/svg.hpp"

namespace mechgraph {

struct NamedCircuit {
  std::string name;
  const Circuit* circuit;
  /// A score for every edge of the graph, or empty.
  std::span<const float> scores;
};

/// Where the nodes of a circuit stand: the input at the bottom, a row for each layer with its MLP on the right, and the
/// logits on top. A row or column that the circuit does not touch is left out, so a small one stays small.
class CircuitLayout {
 public:
  CircuitLayout(const EdgeGraph& graph, const Circuit& circuit);

  /// For web/drawing.js, which draws as `draw` does.
  Json to_json() const;
  /// With a second circuit, the edges of each and the shared ones have their own colours. With `ports`, an edge ends at
  /// its head's q, k or v. The scores of a lone circuit give its edges their width, and a negative one is dashed.
  Figure draw(const std::string& title, const std::vector<NamedCircuit>& circuits, bool ports) const;

 private:
  struct Place {
    double x;
    double y;
  };
  bool is_head(Index node) const;
  std::string curve(Index source, Index target, int port) const;

  const EdgeGraph* graph_;
  std::map<Index, Place> places_;
  double width_ = 0, height_ = 0;
};

/// Source node, target node, and the target's input: 0 to 2 for q, k and v, and -1 if it is no head.
std::array<Index, 3> ends_of(const EdgeGraph& graph, Index edge);

/// The circuit in Graphviz's DOT language.
std::string as_dot(const EdgeGraph& graph, const NamedCircuit& named);

}  // namespace mechgraph
