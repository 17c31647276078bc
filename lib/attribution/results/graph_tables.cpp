#include "attribution/results/graph_tables.hpp"

#include <fmt/ranges.h>

#include "attribution/results/effect_tables.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

std::string quoted_text(const Json& text) {
  return fmt::format("{:?}", text.get<std::string>());
}

std::string first_change(const Json& changes) {
  return changes.is_null() ? "not in the graph" : signed_figure(changes.at(0));
}

std::string likeliest(const Json& outcome) {
  return fmt::format("{} {}", quoted_text(outcome.at("token")), percentage(outcome.at("probability")));
}

}  // namespace

Table supernode_table(const Json& graph) {
  Table table{{"group", "name", "at", "layers", "features", "flow", "predicted", "true"}};
  for (const Json& group : graph.at("groups")) {
    const Index first = group.at("first_layer");
    const Index last = group.at("last_layer");
    const Index position = group.at("position");
    table.push_back({group.at("group").dump(), group.at("name"),
                     fmt::format("{} {}", position, quoted_text(graph.at("tokens").at(position))),
                     first == last ? std::to_string(first) : fmt::format("{}-{}", first, last),
                     std::to_string(group.at("members").size()), percentage(group.at("flow")),
                     first_change(group.at("ablated").at("predicted")), first_change(group.at("ablated").at("true"))});
  }
  return table;
}

Table intervention_table(const Json& graph) {
  Table table{{"intervention", "features", "predicted", "true", "probability", "likeliest"}};
  for (const Json& outcome : graph.at("interventions")) {
    table.push_back({outcome.at("name"), outcome.at("features") == 0 ? "none is active" : outcome.at("features").dump(),
                     first_change(outcome.at("predicted")), first_change(outcome.at("true")),
                     percentage(outcome.at("probabilities").at(0)), likeliest(outcome)});
  }
  return table;
}

std::string describe_logit_nodes(const Json& graph) {
  std::vector<std::string> parts;
  for (const Json& logit : graph.at("logits"))
    parts.push_back(fmt::format("{} {}", quoted_text(logit.at("text")), percentage(logit.at("probability"))));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_graph_size(const Json& graph) {
  const Index left_out = graph.at("left_out");
  const std::string grouped =
      fmt::format(" The groups hold {} of the kept features' influence.", percentage(graph.at("grouped_share")));
  return fmt::format("{} of {} features{} and {} of {} edges are kept.{} Replacement score {}, completeness {}.",
                     with_commas(graph.at("kept_features")), with_commas(graph.at("features")),
                     left_out == 0 ? "" : fmt::format(" ({} more count as errors)", with_commas(left_out)),
                     with_commas(graph.at("kept_edges")), with_commas(graph.at("edges")),
                     graph.at("groups").empty() ? "" : grouped, figure(graph.at("replacement"), 2),
                     figure(graph.at("completeness"), 2));
}

Table graphs_table(const Json& graphs) {
  Table table{{"prompt", "next token", "features", "kept", "groups", "replacement", "completeness"}};
  for (const Json& graph : graphs) {
    table.push_back({quoted_text(shortened(graph.at("prompt").get<std::string>(), 60)), likeliest(graph),
                     with_commas(graph.at("features")), with_commas(graph.at("kept_features")),
                     graph.at("groups").dump(), figure(graph.at("replacement"), 2),
                     figure(graph.at("completeness"), 2)});
  }
  return table;
}

std::string describe_check(const Json& check) {
  if (check.is_null()) return "";
  return fmt::format(
      "Ablated one at a time, two features of one group move the logits alike in {} of {} pairs, against {} in random "
      "groups of the same layers and positions{}.",
      percentage(check.at("alike")), with_commas(check.at("pairs")), percentage(check.at("chance")),
      check.contains("p_value") ? fmt::format(" (p = {})", figure(check.at("p_value"))) : "");
}

}  // namespace mechgraph
