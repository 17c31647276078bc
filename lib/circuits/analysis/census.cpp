#include "circuits/analysis/census.hpp"

#include <algorithm>
#include <set>

namespace mechgraph {
namespace {

/// The indices whose count is not 0, the highest count first.
template <typename Count>
std::vector<Index> most_frequent(const std::vector<Count>& counts) {
  std::vector<Index> numbers;
  for (Index number = 0; number < std::ssize(counts); ++number) {
    if (counts[number] != Count{}) numbers.push_back(number);
  }
  std::ranges::stable_sort(numbers, std::greater(), [&](Index number) { return counts[number]; });
  return numbers;
}

std::vector<CensusNode> count_nodes(const EdgeGraph& graph, const std::vector<Circuit>& circuits) {
  // For each node: the circuits that have it, and its edges in all of them.
  std::vector<std::pair<Index, Index>> counts(graph.sources() + 1);
  for (const Circuit& circuit : circuits) {
    std::set<Index> nodes;
    for (const Index edge : circuit.edges()) {
      for (const Index node : {graph.source_of(edge), graph.node_of(graph.destination_of(edge))}) {
        counts[node].first += nodes.insert(node).second ? 1 : 0;
        ++counts[node].second;
      }
    }
  }
  counts.front() = counts.back() = {};  // the input and the logits are not counted
  std::vector<CensusNode> rows;
  for (const Index node : most_frequent(counts))
    rows.push_back({graph.node_name(node), counts[node].first, counts[node].second});
  return rows;
}

std::vector<CensusNecessaryEdge> with_edge_names(const EdgeGraph& graph, const Necessity& necessity) {
  std::vector<CensusNecessaryEdge> rows;
  for (const NecessaryEdge& needed : necessity.edges) {
    CensusNecessaryEdge& row = rows.emplace_back(graph.edge_name(needed.edge), needed.accuracy_without);
    for (const auto& [edge, share] : needed.stand_ins) row.stand_ins.push_back({graph.edge_name(edge), share});
  }
  return rows;
}

}  // namespace

CensusResult describe_census(const EdgeGraph& graph, const std::vector<Circuit>& circuits,
                             const std::vector<Necessity>& necessities) {
  CensusResult result;
  result.nodes = count_nodes(graph, circuits);
  // For each edge: the circuits that have it, and the circuits that need it.
  std::vector<std::pair<Index, Index>> counts(graph.edges());
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    for (const Index edge : circuits[i].edges()) ++counts[edge].first;
    CensusCircuit& circuit = result.circuits.emplace_back(circuits[i].size());
    if (necessities.empty()) continue;
    for (const NecessaryEdge& needed : necessities[i].edges) ++counts[needed.edge].second;
    circuit.accuracy = necessities[i].accuracy;
    circuit.necessary = with_edge_names(graph, necessities[i]);
  }
  result.edges_in_exactly.resize(circuits.size() + 1);
  for (const auto& [having, needing] : counts) ++result.edges_in_exactly[having];
  for (const Index edge : most_frequent(counts)) {
    CensusEdge& row = result.edges.emplace_back(graph.edge_name(edge), counts[edge].first);
    if (!necessities.empty()) row.necessary_in.emplace(counts[edge].second);
  }
  return result;
}

}  // namespace mechgraph
