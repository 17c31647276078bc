#include "circuits/analysis/census.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "circuits/results/score_text.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t rows_shown = 15;

/// Markdown would take an edge's <v> for a tag.
std::string quoted_code(const std::string& name) {
  return "`" + name + "`";
}

/// The numbers whose count is not 0, the highest first.
template <typename Count>
std::vector<Index> most_frequent(const std::vector<Count>& counts) {
  std::vector<Index> numbers;
  for (Index number = 0; number < std::ssize(counts); ++number) {
    if (counts[number] != Count{}) numbers.push_back(number);
  }
  std::ranges::stable_sort(numbers, std::greater(), [&](Index number) { return counts[number]; });
  return numbers;
}

Json count_nodes(const EdgeGraph& graph, const std::vector<Circuit>& circuits) {
  // Circuits, and edges in all of them.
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
  counts.front() = counts.back() = {};  // the input and the logits
  Json rows = Json::array();
  for (const Index node : most_frequent(counts)) {
    rows.push_back({{"node", graph.node_name(node)}, {"circuits", counts[node].first}, {"edges", counts[node].second}});
  }
  return rows;
}

Json describe_necessity(const EdgeGraph& graph, const Necessity& necessity) {
  Json rows = Json::array();
  for (const NecessaryEdge& needed : necessity.edges) {
    Json stand_ins = Json::array();
    for (const auto& [edge, share] : needed.stand_ins)
      stand_ins.push_back({{"edge", graph.edge_name(edge)}, {"accuracy", share}});
    rows.push_back({{"edge", graph.edge_name(needed.edge)},
                    {"accuracy_without", needed.accuracy_without},
                    {"stand_ins", stand_ins}});
  }
  return {{"accuracy", necessity.accuracy}, {"necessary", rows}};
}

std::string first_rows(Table table) {
  const std::size_t rows = table.size() - 1;
  table.resize(std::min(rows, rows_shown) + 1);
  return format_table(table) + (rows > rows_shown ? fmt::format("\n--json has all {}.\n\n", with_commas(rows)) : "\n");
}

std::string necessity_tables(const Json& circuits) {
  Table counts{{"circuit", "edges", "accuracy", "under interchange", "necessary edges", "with a stand-in"}};
  Table swaps{{"circuit", "necessary edge", "accuracy without", "stand-in", "accuracy with that"}};
  for (const Json& circuit : circuits) {
    const std::string number = std::to_string(counts.size() - 1);
    const std::size_t before = swaps.size();
    for (const Json& needed : circuit["necessary"]) {
      if (needed["stand_ins"].empty()) continue;
      const Json& best = needed["stand_ins"].front();
      swaps.push_back({number, quoted_code(needed["edge"]), percentage(needed["accuracy_without"]),
                       quoted_code(best["edge"]), percentage(best["accuracy"])});
    }
    counts.push_back({number, with_commas(circuit["edges"]), percentage(circuit["accuracy"]), interchange_cell(circuit),
                      std::to_string(circuit["necessary"].size()), std::to_string(swaps.size() - before)});
  }
  return format_table(counts) + "\n" + (swaps.size() > 1 ? first_rows(swaps) : "");
}

}  // namespace

Json describe_census(const EdgeGraph& graph, const std::vector<Circuit>& circuits,
                     const std::vector<Necessity>& necessities) {
  Json result{{"nodes", count_nodes(graph, circuits)}, {"edges", Json::array()}};
  // The circuits that have it, and those that need it.
  std::vector<std::pair<Index, Index>> counts(graph.edges());
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    for (const Index edge : circuits[i].edges()) ++counts[edge].first;
    result["circuits"][i] = {{"edges", circuits[i].size()}};
    if (necessities.empty()) continue;
    for (const NecessaryEdge& needed : necessities[i].edges) ++counts[needed.edge].second;
    result["circuits"][i].update(describe_necessity(graph, necessities[i]));
  }
  std::vector<Index> histogram(circuits.size() + 1);
  for (const auto& [having, needing] : counts) ++histogram[having];
  result["edges_in_exactly"] = histogram;
  for (const Index edge : most_frequent(counts)) {
    result["edges"].push_back({{"edge", graph.edge_name(edge)},
                               {"circuits", counts[edge].first},
                               {"necessary_in", necessities.empty() ? Json() : Json(counts[edge].second)}});
  }
  return result;
}

std::string census_tables(const Json& census) {
  Table histogram{{"in so many circuits", "edges"}};
  for (std::size_t count = census["edges_in_exactly"].size() - 1; count > 0; --count) {
    histogram.push_back({std::to_string(count), with_commas(census["edges_in_exactly"][count])});
  }
  Table edges{{"edge", "circuits", "necessary in"}};
  for (const Json& row : census["edges"])
    edges.push_back({quoted_code(row["edge"]), row["circuits"].dump(), figure(row["necessary_in"], 0)});
  Table nodes{{"head or MLP", "circuits", "edges in all of them"}};
  for (const Json& row : census["nodes"])
    nodes.push_back({row["node"], row["circuits"].dump(), with_commas(row["edges"])});
  return format_table(histogram) + "\n" + first_rows(edges) + first_rows(nodes) +
         (census["circuits"].front().contains("necessary") ? necessity_tables(census["circuits"]) : "");
}

}  // namespace mechgraph
