#include "attribute/results/graph_results.hpp"

#include "base/files.hpp"
#include "dictionary_set/names/feature_names.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {

DescribedGraph read_graph(const Path& folder, const std::string& slug) {
  const Path file = folder / GraphFiles{slug}.groups();
  if (!stays_inside(slug)) bad_input("{} is not in the folder {}", file.string(), folder.string());
  auto graph = read_result<DescribedGraph>(file);
  if (graph.slug != slug) bad_input("{} holds the graph of another prompt. Delete it", file.string());
  const auto has_place = [&](const DescribedGroup& group) {
    return group.position >= 0 && group.position < std::ssize(graph.tokens);
  };
  if (graph.logits.empty() || !std::ranges::all_of(graph.groups, has_place))
    bad_input("{} is damaged. Delete it", file.string());
  return graph;
}

ListedGraph listed(const DescribedGraph& graph) {
  const ExplainedLogit& first = graph.logits.front();
  return {static_cast<const GraphFacts&>(graph), std::ssize(graph.groups), first.text, first.probability, first.minus};
}

std::optional<GroupCheck> pooled_check(const std::vector<ListedGraph>& graphs, const std::string& freeze) {
  GroupCheck all;
  for (const ListedGraph& graph : graphs) {
    if (!graph.check || graph.freeze != freeze) continue;
    const GroupCheck& own = graph.check.value();
    all.features += own.features;
    all.pairs += own.pairs;
    all.alike += own.pairs * own.alike;
    all.chance += own.pairs * own.chance;
  }
  if (all.pairs == 0) return std::nullopt;
  all.alike /= all.pairs;
  all.chance /= all.pairs;
  return all;
}

void name_features(DescribedGraph& graph, FeatureNames& names) {
  std::map<std::pair<Index, Index>, FeatureCaption> captions;
  for (KeptNode& node : graph.nodes) {
    if (node.kind != "feature" || node.layer < 0 || node.layer >= names.dictionaries() || !names.has_run(node.layer))
      continue;
    const auto [entry, is_new] = captions.try_emplace({node.layer, node.index});
    if (is_new) from_json(Json(names.describe_feature({node.layer, node.index, 0})), entry->second);
    static_cast<FeatureCaption&>(node) = entry->second;
  }
}

}  // namespace mechgraph
