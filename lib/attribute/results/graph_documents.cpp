#include "attribute/results/graph_documents.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr std::array freeze_settings{"none", "attention", "all"};

std::string logit_label(const std::string& text, bool is_difference) {
  return is_difference ? text : fmt::format("{:?}", text);
}

std::string first_change(const std::vector<double>& changes) {
  return changes.empty() ? "" : fmt::format("{:+.3f}", changes.front());
}

std::string first_prediction(const InterventionOutcome& outcome) {
  return outcome.predicted ? first_change(outcome.predicted.value()) : "not in the graph";
}

/// The end of a prompt, which decides the next token. Its start says less, since all chats start alike.
std::string prompt_ending(std::string_view prompt) {
  constexpr Index shown = 60;
  const Index excess = count_characters(prompt) - shown;
  for (Index left = excess; left > 0 || (!prompt.empty() && !starts_character(prompt.front())); prompt.remove_prefix(1))
    left -= starts_character(prompt.front()) ? 1 : 0;
  return fmt::format("{}{:?}", excess > 0 ? "…" : "", prompt);
}

LinkedTable supernode_table(const DescribedGraph& graph, const std::string& route) {
  LinkedTable table{{"group", "name", "at", "layers", "features", "flow", "predicted", measured_heading(graph.freeze)}};
  for (const DescribedGroup& group : graph.groups) {
    table.push_back({std::to_string(group.group),
                     Cell(group.name, fmt::format("#/{}?unit=group:{}", route, group.group)),
                     fmt::format("{} {:?}", group.position, graph.tokens[group.position]),
                     group.first_layer == group.last_layer ? std::to_string(group.first_layer)
                                                           : fmt::format("{}-{}", group.first_layer, group.last_layer),
                     std::to_string(group.members.size()), percentage(group.flow), first_prediction(group.ablated),
                     first_change(group.ablated.measured)});
  }
  return table;
}

Table experiment_table(const DescribedGraph& graph, const std::string& freeze) {
  Table table{{"intervention", "features", "predicted", measured_heading(freeze), "probability", "likeliest"}};
  for (const InterventionResult& each : graph.interventions) {
    if (each.freeze != freeze) continue;
    if (each.missing_group) {
      table.push_back({each.name, fmt::format("there is no group {}", each.missing_group.value())});
    } else if (each.probabilities.empty()) {
      table.push_back({each.name, "none is active"});
    } else {
      table.push_back({each.name, std::to_string(each.features), first_prediction(each), first_change(each.measured),
                       percentage(each.probabilities.front()),
                       fmt::format("{:?} {}", each.token, percentage(each.probability))});
    }
  }
  return table;
}

std::string describe_next_tokens(const DescribedGraph& graph) {
  std::vector<std::string> parts;
  for (const ExplainedLogit& logit : graph.logits) {
    const std::string probability = percentage(logit.probability);
    parts.push_back(logit.minus ? fmt::format("{} (the first has {})", logit.text, probability)
                                : fmt::format("{:?} {}", logit.text, probability));
  }
  return fmt::format("next token: {}", fmt::join(parts, ", "));
}

std::string describe_graph_size(const DescribedGraph& graph) {
  const std::string grouped =
      fmt::format(" The groups hold {} of the kept features' influence.", percentage(graph.grouped_share));
  return fmt::format("{} of {} features{} and {} of {} edges are kept.{} Replacement score {}, completeness {}.",
                     with_commas(graph.kept_features), with_commas(graph.features),
                     graph.left_out == 0 ? "" : fmt::format(" ({} more count as errors)", with_commas(graph.left_out)),
                     with_commas(graph.kept_edges), with_commas(graph.edges), graph.groups.empty() ? "" : grouped,
                     figure(graph.replacement, 2), figure(graph.completeness, 2));
}

std::string describe_check(const std::optional<GroupCheck>& check, const std::string& freeze) {
  if (!check) return "";
  return fmt::format(
      "Ablated one at a time{}, two features of one group move the logits alike in {} of {} pairs, against {} in "
      "random "
      "groups of the same layers and positions{}.",
      freeze == "none" ? "" : " with " + measured_heading(freeze), percentage(check->alike), with_commas(check->pairs),
      percentage(check->chance), check->p_value ? fmt::format(" (p = {})", figure(check->p_value.value())) : "");
}

}  // namespace

std::string measured_heading(const std::string& freeze) {
  return freeze == "none" ? "true" : freeze + " frozen";
}

std::string context_caveat(Index tokens, Index context) {
  return fmt::format(
      "the prompt has {} tokens, but the transcoders' context is {}. They may fit its later positions badly, which "
      "then "
      "lowers the replacement score",
      with_commas(tokens), with_commas(context));
}

Document graph_document(const DescribedGraph& graph, const std::string& route) {
  Document document;
  // A token may look like a path, which the page would shorten in a paragraph.
  document.lines(describe_next_tokens(graph));
  if (graph.exceeded_context)
    document.warning(context_caveat(std::ssize(graph.tokens), graph.exceeded_context.value()));
  const std::string first = logit_label(graph.logits.front().text, graph.logits.front().minus.has_value());
  if (!graph.groups.empty()) {
    document.heading("Groups").lines(fmt::format("The change in the logit of {} when a group is ablated:", first));
    document.linked_table(supernode_table(graph, route)).text(describe_check(graph.check, graph.freeze));
  }
  if (!graph.interventions.empty())
    document.heading("Interventions").lines(fmt::format("The change in the logit of {}:", first));
  for (const char* freeze : freeze_settings) {
    if (const Table table = experiment_table(graph, freeze); table.size() > 1) document.table(table);
  }
  return document.heading("The whole graph").text(describe_graph_size(graph));
}

Document graphs_document(const std::vector<ListedGraph>& graphs, const std::vector<std::string>& routes) {
  LinkedTable table{{"prompt", "next token", "features", "kept", "groups", "replacement", "completeness"}};
  for (const ListedGraph& graph : graphs) {
    table.push_back(
        {Cell(prompt_ending(graph.prompt), routes.empty() ? "" : "#/" + routes[table.size() - 1]),
         fmt::format("{} {}", logit_label(graph.token, graph.minus.has_value()), percentage(graph.probability)),
         with_commas(graph.features), with_commas(graph.kept_features), std::to_string(graph.groups),
         figure(graph.replacement, 2), figure(graph.completeness, 2)});
  }
  Document document;
  document.linked_table(table);
  for (const char* freeze : freeze_settings) document.text(describe_check(pooled_check(graphs, freeze), freeze));
  return document;
}

}  // namespace mechgraph
