#include "report/circuits/drawing.hpp"

#include <fmt/ranges.h>

#include <set>

namespace mechgraph {
namespace {

constexpr double column_pitch = 64;
constexpr double row_pitch = 32;
constexpr double box_width = 52;
constexpr double box_height = 18;
constexpr double port_pitch = 15;
constexpr double legend_height = 24;
constexpr std::array port_names{"q", "k", "v"};

/// A node's level in the drawing: 0 for the input, and then for each layer its heads and its MLP.
Index level_of(const EdgeGraph& graph, Index node) {
  if (node == 0) return 0;
  const Index layer = (node - 1) / (graph.shape().heads + 1);
  return 2 * layer + (node == graph.mlp_source(layer) ? 2 : 1);
}

std::set<Index> nodes_of(const EdgeGraph& graph, const Circuit& circuit) {
  std::set<Index> nodes{0, graph.sources()};
  for (const Index edge : circuit.edges()) {
    const auto [source, target, port] = ends_of(graph, edge);
    nodes.insert({source, target});
  }
  return nodes;
}

/// What colours an edge: with two circuits, 0 and 1 for those of one alone and 2 for both; else its port, or 3;
/// else whether its score is negative.
struct Kinds {
  std::vector<std::string> names;
  std::vector<const char*> colors;
};

/// How a circuit's edges show their scores, as in web/circuit.js.
class ScoreScale {
 public:
  explicit ScoreScale(const NamedCircuit& named) : scores_(named.scores) {
    for (const Index edge : named.circuit->edges()) highest_ = std::max(highest_, std::abs(score(edge)));
  }

  bool is_scored() const { return highest_ > 0; }
  float score(Index edge) const { return scores_.empty() ? 0 : scores_[edge]; }
  /// An edge's width, from 0.5 to 6 in steps of a half. 0 without scores.
  double width(Index edge) const {
    return is_scored() ? (1 + std::round(11 * std::abs(score(edge)) / highest_)) / 2 : 0;
  }

 private:
  std::span<const float> scores_;
  float highest_ = 0;
};

Kinds kinds_of(const std::vector<NamedCircuit>& circuits, bool ports, bool is_scored) {
  if (circuits.size() == 2)
    return {{"only " + circuits[0].name, "only " + circuits[1].name, "shared"}, {palette[0], palette[1], ink}};
  if (ports)
    return {{"into q", "into k", "into v", "into an MLP or the logits"},
            {palette[0], palette[1], palette[2], palette[9]}};
  if (is_scored) return {{"a positive score", "a negative score"}, {palette[0], palette[5]}};
  return {{}, {palette[0]}};
}

}  // namespace

std::array<Index, 3> ends_of(const EdgeGraph& graph, Index edge) {
  const Index destination = graph.destination_of(edge);
  const Index port = destination % (3 * graph.shape().heads + 1) / graph.shape().heads;
  return {graph.source_of(edge), graph.node_of(destination), destination == graph.logits() || port == 3 ? -1 : port};
}

CircuitLayout::CircuitLayout(const EdgeGraph& graph, const Circuit& circuit) : graph_(&graph) {
  const std::set<Index> nodes = nodes_of(graph, circuit);
  const auto column_of = [&](Index node) { return (node - 1) % (graph.shape().heads + 1); };
  std::set<Index> levels;
  std::set<Index> columns;
  for (const Index node : nodes) {
    levels.insert(level_of(graph, node));
    if (node > 0 && node < graph.sources()) columns.insert(column_of(node));
  }
  const double pitch = levels.size() > 12 ? row_pitch : 2 * row_pitch;
  width_ = std::max(column_pitch * (std::ssize(columns) + 1.5), 440.0);
  height_ = pitch * (std::ssize(levels) - 1) + 3 * row_pitch;
  for (const Index node : nodes) {
    const double row = std::distance(levels.begin(), levels.find(level_of(graph, node)));
    const double column = std::distance(columns.begin(), columns.find(column_of(node)));
    places_[node] = {width_ / 2 + column_pitch * (column - (std::ssize(columns) - 1) / 2.0),
                     height_ - 1.5 * row_pitch - pitch * row};
  }
  places_[0] = {width_ / 2, height_ - row_pitch / 2};
  places_[graph.sources()] = {width_ / 2, row_pitch / 2};
}

bool CircuitLayout::is_head(Index node) const {
  return node < graph_->sources() && level_of(*graph_, node) % 2 == 1;
}

Json CircuitLayout::to_json() const {
  Json result{{"width", width_}, {"height", height_}, {"box", {box_width, box_height}}, {"port_pitch", port_pitch}};
  for (const auto& [node, place] : places_) {
    result["nodes"].push_back(
        {{"id", node}, {"name", graph_->node_name(node)}, {"x", place.x}, {"y", place.y}, {"is_head", is_head(node)}});
  }
  return result;
}

std::string CircuitLayout::curve(Index source, Index target, int port) const {
  const Place from{places_.at(source).x, places_.at(source).y - box_height / 2};
  const Place to{places_.at(target).x + (port < 0 ? 0 : (port - 1) * port_pitch),
                 places_.at(target).y + box_height / 2};
  const double rise = from.y - to.y;
  // Within a column it bows out, past the nodes between.
  const double bow = from.x == places_.at(target).x && rise > 60 ? 40 + rise / 20 : 0;
  const double lift = std::min(rise / 2, 70.0);
  return fmt::format("M{:.0f} {:.0f}C{:.0f} {:.0f} {:.0f} {:.0f} {:.0f} {:.0f}", from.x, from.y, from.x + bow,
                     from.y - lift, to.x + bow, to.y + lift, to.x, to.y);
}

Figure CircuitLayout::draw(const std::string& title, const std::vector<NamedCircuit>& circuits, bool ports) const {
  const Circuit& a = *circuits.front().circuit;
  const Circuit& b = *circuits.back().circuit;
  const Circuit both = a | b;
  const ScoreScale scale(circuits.size() == 1 ? circuits.front() : NamedCircuit{"", &both});
  const Kinds kinds = kinds_of(circuits, ports, scale.is_scored());
  // By width, kind, sign and target. Edges that fall together are drawn once.
  std::map<std::tuple<double, Index, bool, Index>, std::set<std::string>> curves;
  for (const Index edge : both.edges()) {
    const auto [source, target, port] = ends_of(*graph_, edge);
    const Index owner = static_cast<Index>(a.has(edge)) + 2 * static_cast<Index>(b.has(edge)) - 1;
    const bool is_negative = scale.score(edge) < 0;
    const Index alone = ports ? (port + 4) % 4 : static_cast<Index>(is_negative);
    curves[{scale.width(edge), circuits.size() == 2 ? owner : alone, is_negative, target}].insert(
        curve(source, target, ports ? static_cast<int>(port) : -1));
  }
  Svg svg;
  const double opacity = std::clamp(9 / std::sqrt(both.size() + 1), 0.05, 1.0);
  for (const auto& [key, paths] : curves) {
    const auto [width, kind, is_negative, target] = key;
    const double emphasis = circuits.size() == 2 && kind == 2 ? 2.5 : std::max(width, 1.0);
    svg.add("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-opacity=\"{:.2f}\" stroke-width=\"{:.1f}\"{}/>\n",
            fmt::join(paths, ""), kinds.colors[kind], std::min(emphasis * opacity, 1.0),
            width > 0 ? width : 0.8 + opacity, is_negative ? " stroke-dasharray=\"6 3\"" : "");
  }
  for (const Index node : nodes_of(*graph_, both)) {
    const auto [x, y] = places_.at(node);
    svg.add(R"(<rect x="{}" y="{}" width="{}" height="{}" rx="4" fill="{}" stroke="{}"/>)", x - box_width / 2,
            y - box_height / 2, box_width, box_height, is_head(node) ? "#fff" : "#e6e9ec", ink);
    svg.text(x, y, graph_->node_name(node), {});
    for (int port = 0; ports && is_head(node) && port < 3; ++port)
      svg.text(x + (port - 1) * port_pitch, y + box_height / 2 + 5, port_names.at(port), {.size = 9, .halo = true});
  }
  double x = 10;
  for (std::size_t kind = 0; kind < kinds.names.size(); ++kind) {
    svg.add(R"(<path d="M{} {}h16" stroke="{}" stroke-width="3"/>)", x, height_ + legend_height / 2,
            kinds.colors[kind]);
    svg.text(x + 22, height_ + legend_height / 2, kinds.names[kind], {.anchor = Svg::Anchor::start});
    x += 40 + text_width(kinds.names[kind]);
  }
  return svg.finish(std::max(width_, x), height_ + (kinds.names.empty() ? 0 : legend_height), title);
}

std::string as_dot(const EdgeGraph& graph, const NamedCircuit& named) {
  const Circuit& circuit = *named.circuit;
  const ScoreScale scale(named);
  std::map<Index, std::string> levels;
  for (const Index node : nodes_of(graph, circuit))
    levels[level_of(graph, node)] += fmt::format(" \"{}\";", graph.node_name(node));
  std::string dot = "digraph circuit {\n  rankdir=BT;\n  node [shape=box, style=rounded];\n";
  for (const auto& [level, nodes] : levels) dot += fmt::format("  {{ rank=same;{} }}\n", nodes);
  for (const Index edge : circuit.edges()) {
    const auto [source, target, port] = ends_of(graph, edge);
    std::vector<std::string> looks;
    if (port >= 0) looks.push_back(fmt::format("label=\"{}\"", port_names.at(port)));
    if (scale.is_scored())
      looks.push_back(fmt::format("tooltip=\"{}\", penwidth={}, style={}", scale.score(edge), scale.width(edge),
                                  scale.score(edge) < 0 ? "dashed" : "solid"));
    dot += fmt::format("  \"{}\" -> \"{}\"{};\n", graph.node_name(source), graph.node_name(target),
                       looks.empty() ? "" : fmt::format(" [{}]", fmt::join(looks, ", ")));
  }
  return dot + "}\n";
}

}  // namespace mechgraph
