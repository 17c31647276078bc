#include "report/graph_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "report/html.hpp"

namespace mechgraph {
namespace {

constexpr double ring = 88;
/// More would not be legible.
constexpr std::int32_t max_nodes = 50;

}  // namespace

std::string graph_plot(const FeatureGraph& graph, const Vocabulary& vocabulary, const std::string& color) {
  const std::int32_t shown = std::min(static_cast<std::int32_t>(graph.nodes.size()), max_nodes);
  const auto degrees = [&](std::int32_t node) { return 360.0 * node / shown - 90; };
  const auto x = [&](std::int32_t node) { return ring * std::cos(degrees(node) * std::numbers::pi / 180); };
  const auto y = [&](std::int32_t node) { return ring * std::sin(degrees(node) * std::numbers::pi / 180); };

  std::string edges;
  const double heaviest = graph.edges.empty() ? 1 : std::ranges::max(graph.edges, {}, &Edge::weight).weight;
  for (const Edge& edge : graph.edges) {
    if (edge.b >= shown) continue;
    const double share = edge.weight / heaviest;
    edges +=
        fmt::format(R"(<path d="M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}" stroke-width="{:.1f}" opacity="{:.2f}"/>)",
                    x(edge.a), y(edge.a), (x(edge.a) + x(edge.b)) / 5, (y(edge.a) + y(edge.b)) / 5, x(edge.b),
                    y(edge.b), 0.4 + 2.6 * share, 0.1 + 0.85 * std::sqrt(share));
  }
  std::string nodes;
  for (std::int32_t node = 0; node < shown; ++node) {
    const std::string token = vocabulary.text(graph.nodes[node].token);
    const double share = static_cast<double>(graph.nodes[node].count) / graph.nodes.front().count;
    const bool flipped = degrees(node) > 90;  // so that no label is upside down
    nodes += fmt::format(
        R"svg(<g><title>{}: {} times</title><circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}"/>)svg"
        R"svg(<text class="token" transform="rotate({:.1f})" x="{}" dy="3" text-anchor="{}">{}</text></g>)svg",
        token_label(token, 80), graph.nodes[node].count, x(node), y(node), std::max(7 * std::sqrt(share), 1.5), color,
        degrees(node) - (flipped ? 180 : 0), flipped ? -ring - 10 : ring + 10, flipped ? "end" : "start",
        token_label(token, 7));
  }
  return fmt::format(R"(<svg viewBox="-160 -160 320 320" role="img" aria-label="Graph of feature {}">)"
                     R"(<g fill="none" stroke="{}">{}</g>{}</svg>)",
                     graph.id, color, edges, nodes);
}

}  // namespace mechgraph
