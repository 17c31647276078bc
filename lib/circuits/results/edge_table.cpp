#include "circuits/results/edge_table.hpp"

#include <algorithm>
#include <cmath>

#include "io/csv.hpp"

namespace mechgraph {

std::string edge_table(const EdgeGraph& graph, const Circuit& circuit, std::span<const float> scores, bool all) {
  std::vector<Index> edges = (all ? Circuit(graph, true) : circuit).edges();
  std::ranges::stable_sort(edges, std::greater(), [&](Index edge) { return std::abs(scores[edge]); });
  std::string text = csv_row({"edge", "source", "destination", "input", "score", "in_circuit"});
  for (const Index edge : edges) {
    const std::string name = graph.edge_name(edge);
    text += csv_row({name, graph.node_name(graph.source_of(edge)),
                     graph.node_name(graph.node_of(graph.destination_of(edge))),
                     name.ends_with('>') ? name.substr(name.size() - 2, 1) : "", fmt::to_string(scores[edge]),
                     fmt::to_string(circuit.has(edge))});
  }
  return text;
}

}  // namespace mechgraph
