#include "attribution/groups/grouped_graph.hpp"

#include <cmath>

#include "attribution/graph/influence.hpp"
#include "attribution/groups/supernode_names.hpp"
#include "features/kernels/role.hpp"

namespace mechgraph {
namespace {

constexpr std::array kind_names{"feature", "error", "token", "logit"};
constexpr std::size_t listed_edges = 6;
constexpr std::size_t listed_flows = 600;

/// What stands for a node in the drawing: its supernode, its logit, or all of its kind at its position.
std::string unit_of(const GroupedGraph& grouped, Index node) {
  const GraphNode& own = grouped.graph.nodes[node];
  if (grouped.labels[node] != unassigned) return fmt::format("group:{}", grouped.labels[node]);
  return fmt::format("{}:{}", kind_names.at(static_cast<std::size_t>(own.kind)),
                     own.kind == GraphNode::Kind::logit ? own.index : own.position);
}

Json describe_flows(const GroupedGraph& grouped) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::string> units;
  std::vector<std::size_t> unit_numbers(grouped.graph.size());
  for (const Index node : grouped.pruned.nodes) {
    const auto [entry, is_new] = numbers.try_emplace(unit_of(grouped, node), units.size());
    if (is_new) units.push_back(entry->first);
    unit_numbers[node] = entry->second;
  }
  using Ends = std::pair<std::size_t, std::size_t>;
  std::map<Ends, double> sums;
  for (const KeptEdge& edge : grouped.pruned.edges) {
    const Ends ends(unit_numbers[edge.source], unit_numbers[edge.target]);
    if (ends.first != ends.second) sums[ends] += edge.flow;
  }
  std::vector<std::pair<Ends, double>> ranked(sums.begin(), sums.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return std::abs(entry.second); });
  ranked.resize(std::min(ranked.size(), listed_flows));
  Json flows = Json::array();
  for (const auto& [ends, flow] : ranked)
    flows.push_back({{"source", units[ends.first]}, {"target", units[ends.second]}, {"flow", flow}});
  return flows;
}

/// By node, the other end and the weight of those of its edges that have the largest flows.
std::map<Index, Json> strongest_edges(const PrunedGraph& pruned, std::int32_t KeptEdge::* own,
                                      std::int32_t KeptEdge::* other) {
  std::map<Index, std::vector<const KeptEdge*>> by_node;
  for (const KeptEdge& edge : pruned.edges) by_node[edge.*own].push_back(&edge);
  std::map<Index, Json> lists;
  for (auto& [node, edges] : by_node) {
    const std::size_t count = std::min(edges.size(), listed_edges);
    std::ranges::partial_sort(edges, edges.begin() + count, std::greater(),
                              [](const KeptEdge* edge) { return std::abs(edge->flow); });
    for (const KeptEdge* edge : std::span(edges).first(count)) lists[node].push_back({edge->*other, edge->weight});
  }
  return lists;
}

Json describe_nodes(const GroupedGraph& grouped, FeatureNames& names, const Vocabulary& vocabulary) {
  const std::map<Index, Json> inputs = strongest_edges(grouped.pruned, &KeptEdge::target, &KeptEdge::source);
  const std::map<Index, Json> outputs = strongest_edges(grouped.pruned, &KeptEdge::source, &KeptEdge::target);
  std::map<std::pair<Index, Index>, Json> described;
  Json nodes = Json::array();
  for (const Index node : grouped.pruned.nodes) {
    const auto [kind, layer, position, index, value] = grouped.graph.nodes[node];
    Json json{{"node", node},
              {"kind", kind_names.at(static_cast<std::size_t>(kind))},
              {"layer", layer},
              {"position", position},
              {"index", index},
              {"value", value},
              {"influence", grouped.influence[node]},
              {"unit", unit_of(grouped, node)},
              {"inputs", inputs.contains(node) ? inputs.at(node) : Json::array()},
              {"outputs", outputs.contains(node) ? outputs.at(node) : Json::array()}};
    if (kind >= GraphNode::Kind::token) json["name"] = vocabulary.text(index);
    if (kind == GraphNode::Kind::feature) {
      Json& known = described[{layer, index}];
      if (known.is_null()) known = names.describe_feature({layer, index, 0});
      for (const char* key : {"name", "family", "fires_on", "promotes"}) json[key] = known.at(key);
    }
    nodes.push_back(std::move(json));
  }
  return nodes;
}

Json describe_supernode(const GroupedGraph& grouped, const Supernode& supernode) {
  const std::vector<GraphNode> members = subset(grouped.graph.nodes, supernode.members);
  const auto [lowest, highest] = std::ranges::minmax(column(members, &GraphNode::layer));
  double weight = 0;
  double layers = 0;
  for (const Index node : supernode.members) {
    weight += grouped.influence[node];
    layers += grouped.influence[node] * grouped.graph.nodes[node].layer;
  }
  return {{"position", members.front().position}, {"first_layer", lowest},        {"last_layer", highest},
          {"mean_layer", layers / weight},        {"members", supernode.members}, {"flow", supernode.flow},
          {"direct_flow", supernode.direct_flow}};
}

/// Of the kept features' influence.
double grouped_share(const GroupedGraph& grouped, const std::vector<Index>& features) {
  double all = 0;
  double inside = 0;
  for (const Index node : features) {
    all += grouped.influence[node];
    inside += grouped.labels[node] == unassigned ? 0 : grouped.influence[node];
  }
  return inside / all;
}

}  // namespace

GroupedGraph::GroupedGraph(AttributionGraph whole, PruningThresholds thresholds, const TraitsOf& traits_of,
                           Index groups)
    : graph(std::move(whole)),
      influence(influence_of(graph)),
      pruned(prune(graph, influence, thresholds)),
      supernodes(find_supernodes(graph, influence, pruned, traits_of, groups)),
      labels(supernode_labels(graph, supernodes)) {}

FeatureTraits traits_in_run(const FeatureNames& names, const GraphNode& node) {
  const RunReader* run = names.run(node.layer);
  if (run == nullptr || !std::ranges::binary_search(run->feature_ids, node.index)) return {};
  const Index row = run->row_of(node.index);
  return {names.families(node.layer)[node.index],
          role_map(run->graphs.read({row, row + 1}, {.roles = true}).front(), run->settings.kernel_inputs())};
}

Json describe_graph(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted, FeatureNames& names,
                    const Vocabulary& vocabulary) {
  const AttributionGraph& graph = grouped.graph;
  const GraphScores scores = scores_of(graph, grouped.influence);
  const std::vector<Index> features = kept_features(graph, grouped.influence, grouped.pruned);
  Json json{{"layers", graph.layers},
            {"features", graph.nodes_of(GraphNode::Kind::feature).size()},
            {"left_out", graph.left_out},
            {"edges", graph.edges()},
            {"kept_features", features.size()},
            {"kept_edges", grouped.pruned.edges.size()},
            {"grouped_share", grouped_share(grouped, features)},
            {"replacement", scores.replacement},
            {"completeness", scores.completeness},
            {"nodes", describe_nodes(grouped, names, vocabulary)},
            {"flows", describe_flows(grouped)},
            {"groups", Json::array()}};
  for (const auto [kind, layer, position, index, value] : graph.nodes) {
    if (kind == GraphNode::Kind::token) json["tokens"].push_back(vocabulary.text(index));
    if (kind == GraphNode::Kind::logit)
      json["logits"].push_back({{"token", index}, {"text", vocabulary.text(index)}, {"probability", value}});
  }
  const std::vector<std::string> titles = name_supernodes(grouped, promoted, names, vocabulary);
  for (std::size_t number = 0; number < titles.size(); ++number) {
    Json& group = json["groups"].emplace_back(describe_supernode(grouped, grouped.supernodes[number]));
    group.update({{"group", number}, {"name", titles[number]}, {"promotes", Json::array()}});
    for (const TokenId token : promoted[number]) group["promotes"].push_back(vocabulary.text(token));
  }
  return json;
}

}  // namespace mechgraph
