#include "engine/edge_graph/circuit.hpp"

#include <algorithm>

namespace mechgraph {

Circuit Circuit::of(const EdgeGraph& graph, std::span<const Index> edges) {
  Circuit circuit(graph, false);
  for (const Index edge : edges) circuit.set(edge, true);
  return circuit;
}

Circuit Circuit::where_positive(std::span<const float> values) {
  Circuit circuit;
  for (const float value : values) circuit.on_.push_back(value > 0);
  return circuit;
}

Circuit Circuit::highest(std::span<const float> values, Index count, const Circuit& allowed) {
  const std::vector<Index> ranked = allowed.ranked(values);
  Circuit circuit = allowed;
  for (Index i = count; i < std::ssize(ranked); ++i) circuit.set(ranked[i], false);
  return circuit;
}

Circuit Circuit::with(Index edge, bool on) const {
  Circuit result = *this;
  result.set(edge, on);
  return result;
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

std::vector<Index> Circuit::ranked(std::span<const float> values) const {
  std::vector<Index> order = edges();
  std::ranges::stable_sort(order, std::greater(), [&](Index edge) { return values[edge]; });
  return order;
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

Circuit union_of(const EdgeGraph& graph, std::span<const Circuit> circuits) {
  Circuit all(graph, false);
  for (const Circuit& circuit : circuits) all = all | circuit;
  return all;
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

Circuit on_paths(const EdgeGraph& graph, Circuit circuit) {
  std::vector<bool> is_fed(graph.sources() + 1);
  is_fed.front() = true;
  // In this order all edges into a node come before those out of it.
  for (const Index edge : circuit.edges()) {
    circuit.set(edge, is_fed[graph.source_of(edge)]);
    if (circuit.has(edge)) is_fed[graph.node_of(graph.destination_of(edge))] = true;
  }
  return without_dead_ends(graph, std::move(circuit));
}

std::vector<std::string> edge_names(const EdgeGraph& graph, const Circuit& circuit) {
  std::vector<std::string> names;
  for (const Index edge : circuit.edges()) names.push_back(graph.edge_name(edge));
  return names;
}

}  // namespace mechgraph
