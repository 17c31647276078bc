#include "report/circuit_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace mechgraph {
namespace {

constexpr double spacing = 24;

struct Place {
  double x;
  double y;
};

Place place_of(const EdgeGraph& graph, Index node) {
  const Index columns = graph.shape().heads + 1;
  const auto at = [&](double column, double layer) {
    return Place{spacing * (column + 1.5), spacing * (graph.shape().layers - layer + 1)};
  };
  if (node == 0) return at(columns / 2.0 - 0.5, -1);
  if (node == graph.sources()) return at(columns / 2.0 - 0.5, graph.shape().layers + 0.25);
  const Index layer = (node - 1) / columns;
  // An MLP stands a little above the heads that it reads.
  if (node == graph.mlp_source(layer)) return at(columns - 0.5, layer + 0.4);
  return at(node - graph.head_source(layer, 0), layer);
}

}  // namespace

std::string circuit_plot(const EdgeGraph& graph, const Circuit& circuit, const std::string& color) {
  // A head's three inputs are drawn as one.
  std::set<std::pair<Index, Index>> links;
  std::vector<Index> degrees(graph.sources() + 1);
  for (const Index edge : circuit.edges()) {
    const auto [from, to] = *links.emplace(graph.source_of(edge), graph.node_of(graph.destination_of(edge))).first;
    ++degrees[from];
    ++degrees[to];
  }
  std::string lines;
  for (const auto& [from, to] : links) {
    const Place a = place_of(graph, from);
    const Place b = place_of(graph, to);
    lines += fmt::format(R"(<path d="M{:.0f} {:.0f}L{:.0f} {:.0f}"/>)", a.x, a.y, b.x, b.y);
  }
  std::string nodes;
  for (Index node = 0; node <= graph.sources(); ++node) {
    const Place place = place_of(graph, node);
    nodes += fmt::format(R"(<circle cx="{:.0f}" cy="{:.0f}" r="{:.1f}" {}><title>{}: {} edges</title></circle>)",
                         place.x, place.y, std::min(2 + 0.7 * std::sqrt(degrees[node]), 10.0),
                         degrees[node] > 0 ? fmt::format("fill=\"{}\"", color) : "class=\"axis\"",
                         graph.node_name(node), degrees[node]);
  }
  for (Index layer = 0; layer < graph.shape().layers; ++layer) {
    nodes += fmt::format(R"(<text class="tick" x="18" y="{:.0f}" dy="4" text-anchor="end">{}</text>)",
                         place_of(graph, graph.head_source(layer, 0)).y, layer);
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="A circuit"><g stroke="{}" stroke-opacity="{:.2f}">{}</g>{}</svg>)",
      spacing * (graph.shape().heads + 2.75), spacing * (graph.shape().layers + 2.75), color,
      std::clamp(4 / std::sqrt(links.size() + 1.0), 0.02, 0.9), lines, nodes);
}

}  // namespace mechgraph
