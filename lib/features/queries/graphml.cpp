#include "features/queries/graphml.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "features/graphs/cooccurrence.hpp"

namespace mechgraph {
namespace {

/// What XML cannot hold in any form is written as the vocabulary writes a stray byte. Readers would change white space.
std::string xml_text(std::string_view text) {
  std::string result;
  for (const char c : replace_all(replace_all(text, "\uFFFE", "<0xEF><0xBF><0xBE>"), "\uFFFF", "<0xEF><0xBF><0xBF>")) {
    if (std::string_view("&<>\t\n\r").find(c) != std::string_view::npos) {
      result += fmt::format("&#{};", static_cast<int>(c));
    } else {
      result += static_cast<unsigned char>(c) < ' ' ? fmt::format("&#60;0x{:02X}&#62;", c) : std::string(1, c);
    }
  }
  return result;
}

template <typename Value>
std::string data(std::string_view key, const Value& value) {
  return fmt::format(R"(<data key="{}">{}</data>)", key, value);
}

std::string token_node(Index number, TokenId token, const Vocabulary& vocabulary, const std::string& more) {
  return fmt::format("<node id=\"n{}\">{}{}{}</node>\n", number, data("token", token),
                     data("label", xml_text(vocabulary.text(token))), more);
}

std::string token_graph(const std::vector<Node>& nodes, const std::vector<Arc>& arcs, const Vocabulary& vocabulary) {
  std::string text;
  for (Index i = 0; i < std::ssize(nodes); ++i) {
    text += token_node(i, nodes[i].token, vocabulary, data("count", nodes[i].count));
  }
  for (const Arc& arc : arcs) {
    text +=
        fmt::format("<edge source=\"n{}\" target=\"n{}\">{}</edge>\n", arc.from, arc.to, data("weight", arc.weight));
  }
  return text;
}

std::string role_graph(const FeatureGraph& graph, const Vocabulary& vocabulary) {
  std::string text =
      fmt::format("<node id=\"feature\">{}</node>\n", data("label", fmt::format("feature {}", graph.id)));
  for (Index i = 0; i < std::ssize(graph.roles); ++i) {
    const RoleEdge& edge = graph.roles[i];
    text += token_node(i, edge.token, vocabulary, data("role", name_of(edge.role)));
    text += fmt::format("<edge source=\"feature\" target=\"n{}\">{}</edge>\n", i, data("weight", edge.score));
  }
  return text;
}

}  // namespace

std::string graphml(const FeatureGraph& graph, GraphKind kind, const GraphSettings& settings,
                    const Vocabulary& vocabulary) {
  std::vector<Arc> arcs;
  if (kind == GraphKind::directed) {
    arcs = arcs_in_text_order(graph.edges, settings.min_cooccurrence);
  } else {
    for (const Edge& edge : graph.edges) arcs.push_back({edge.a, edge.b, edge.weight});
  }
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="fraction" for="graph" attr.name="fraction" attr.type="double"/>
<key id="token" for="node" attr.name="token" attr.type="int"/>
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="count" for="node" attr.name="count" attr.type="int"/>
<key id="role" for="node" attr.name="role" attr.type="string"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<graph id="feature-{}" edgedefault="{}">
{}
{}</graph>
</graphml>
)",
      graph.id, kind == GraphKind::directed ? "directed" : "undirected", data("fraction", graph.fraction),
      kind == GraphKind::role ? role_graph(graph, vocabulary) : token_graph(graph.nodes, arcs, vocabulary));
}

}  // namespace mechgraph
