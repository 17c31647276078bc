#include "engine/edge_search/node_gates.hpp"
#include <algorithm>

namespace mechgraph {

NodeGates::NodeGates(const EdgeGraph& graph, double weight, double beta2)
    : graph_(&graph), logits_(graph.sources(), beta2) {
  const GraphShape& shape = graph.shape();
  std::ranges::fill(logits_.values, 3);
  prices_.assign(graph.sources(), weight / (3.0 * shape.layers * shape.heads));
  prices_[0] = 0;
  for (Index layer = 0; layer < shape.layers; ++layer) prices_[graph.mlp_source(layer)] *= 2.0 * shape.heads;
}

template <typename Visit>
void NodeGates::for_each_edge(const Visit& visit) const {
  for (Index destination = 0; destination < graph_->destinations(); ++destination) {
    const Range edges = graph_->edges_into(destination);
    for (Index source = 0; source < edges.size(); ++source) visit(edges.begin + source, source);
  }
}

Gates NodeGates::draw(const Gates& edges, Random random) {
  drawn_ = draw_gates(logits_.values, Circuit::where_positive(Gates(prices_.size(), 1)), 1, random);
  drawn_.gates[0] = 1;
  Gates gated = edges;
  for_each_edge([&](Index edge, Index source) { gated[edge] *= drawn_.gates[source]; });
  return gated;
}

void NodeGates::step(const Gates& edges, std::span<float> gradient, double rate, bool is_priced) {
  std::vector<float> own(logits_.values.size());
  for_each_edge([&](Index edge, Index source) {
    own[source] += drawn_.slopes[source] * edges[edge] * gradient[edge];
    gradient[edge] *= drawn_.gates[source];
  });
  if (is_priced) add_penalty(logits_.values, prices_, own);
  logits_.step(own, rate, 0);
}

Circuit NodeGates::edges_above(double limit) const {
  Circuit edges(*graph_, false);
  for_each_edge([&](Index edge, Index source) { edges.set(edge, source == 0 || logits_.values[source] > limit); });
  return without_dead_ends(*graph_, edges);
}

}  // namespace mechgraph
