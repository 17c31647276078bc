#include "circuits/graph/circuit.hpp"

#include <algorithm>

namespace mechgraph {

Circuit Circuit::where_positive(std::span<const float> values) {
  Circuit circuit;
  for (const float value : values) circuit.on_.push_back(value > 0);
  return circuit;
}

Circuit Circuit::highest(std::span<const float> values, Index count, const Circuit& allowed) {
  std::vector<Index> ranked = allowed.edges();
  std::ranges::stable_sort(ranked, std::greater(), [&](Index edge) { return values[edge]; });
  Circuit circuit = allowed;
  for (Index i = count; i < std::ssize(ranked); ++i) circuit.set(ranked[i], false);
  return circuit;
}

Index Circuit::size() const {
  return std::count(on_.begin(), on_.end(), true);
}

std::vector<Index> Circuit::edges() const {
  std::vector<Index> found;
  for (Index edge = 0; edge < std::ssize(on_); ++edge) {
    if (on_[edge]) found.push_back(edge);
  }
  return found;
}

Circuit Circuit::operator~() const {
  Circuit result = *this;
  result.on_.flip();
  return result;
}

Circuit Circuit::operator&(const Circuit& other) const {
  Circuit result = *this;
  for (std::size_t edge = 0; edge < on_.size(); ++edge) result.on_[edge] = on_[edge] && other.on_[edge];
  return result;
}

std::vector<bool> reaches_logits(const EdgeGraph& graph, std::span<const float> gates) {
  std::vector<bool> reaches(graph.sources() + 1);
  reaches.back() = true;
  for (Index destination = graph.logits(); destination >= 0; --destination) {
    if (!reaches[graph.node_of(destination)]) continue;
    const Range edges = graph.edges_into(destination);
    for (Index source = 0; source < edges.size(); ++source) {
      if (gates[edges.begin + source] != 0) reaches[source] = true;
    }
  }
  return reaches;
}

Circuit without_dead_ends(const EdgeGraph& graph, Circuit circuit) {
  const std::vector<bool> reaches = reaches_logits(graph, circuit.gates());
  for (const Index edge : circuit.edges()) circuit.set(edge, reaches[graph.node_of(graph.destination_of(edge))]);
  return circuit;
}

}  // namespace mechgraph
