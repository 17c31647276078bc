#include "attribute/groups/grouped_graph.hpp"

#include <cmath>

#include "attribute/groups/supernode_names.hpp"
#include "engine/attribution_graph/influence.hpp"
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
                     own.kind == GraphNode::Kind::logit ? logit_id(own) : std::to_string(own.position));
}

std::vector<UnitFlow> describe_flows(const GroupedGraph& grouped) {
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
  std::vector<UnitFlow> flows;
  flows.reserve(ranked.size());
  for (const auto& [ends, flow] : ranked) flows.push_back({units[ends.first], units[ends.second], flow});
  return flows;
}

/// By node, the other end and the weight of those of its edges that have the largest flows.
std::map<Index, WeightedEnds> strongest_edges(const PrunedGraph& pruned, std::int32_t KeptEdge::* own,
                                              std::int32_t KeptEdge::* other) {
  std::map<Index, std::vector<const KeptEdge*>> by_node;
  for (const KeptEdge& edge : pruned.edges) by_node[edge.*own].push_back(&edge);
  std::map<Index, WeightedEnds> lists;
  for (auto& [node, edges] : by_node) {
    const std::size_t count = std::min(edges.size(), listed_edges);
    std::ranges::partial_sort(edges, edges.begin() + count, std::greater(),
                              [](const KeptEdge* edge) { return std::abs(edge->flow); });
    for (const KeptEdge* edge : std::span(edges).first(count)) lists[node].emplace_back(edge->*other, edge->weight);
  }
  return lists;
}

/// A token's text, or a difference of two logits as --logits.token takes it.
std::string text_of_node(const GraphNode& node, const Vocabulary& vocabulary) {
  if (node.minus < 0) return vocabulary.text(node.index);
  return fmt::format("{} - {}", vocabulary.quoted(node.index), vocabulary.quoted(node.minus));
}

std::vector<KeptNode> describe_nodes(const GroupedGraph& grouped, const Vocabulary& vocabulary) {
  std::map<Index, WeightedEnds> inputs = strongest_edges(grouped.pruned, &KeptEdge::target, &KeptEdge::source);
  std::map<Index, WeightedEnds> outputs = strongest_edges(grouped.pruned, &KeptEdge::source, &KeptEdge::target);
  std::vector<KeptNode> nodes;
  for (const Index node : grouped.pruned.nodes) {
    const GraphNode& own = grouped.graph.nodes[node];
    nodes.push_back({FeatureCaption(), node, kind_names.at(static_cast<std::size_t>(own.kind)), own.layer, own.position,
                     own.index, own.value, grouped.influence[node], unit_of(grouped, node), inputs[node],
                     outputs[node]});
    if (own.kind >= GraphNode::Kind::token) nodes.back().name = text_of_node(own, vocabulary);
  }
  return nodes;
}

DescribedGroup describe_supernode(const GroupedGraph& grouped, const Supernode& supernode) {
  const std::vector<GraphNode> members = subset(grouped.graph.nodes, supernode.members);
  const auto [lowest, highest] = std::ranges::minmax(column(members, &GraphNode::layer));
  double weight = 0;
  double layers = 0;
  for (const Index node : supernode.members) {
    weight += grouped.influence[node];
    layers += grouped.influence[node] * grouped.graph.nodes[node].layer;
  }
  return {.position = members.front().position,
          .first_layer = lowest,
          .last_layer = highest,
          .mean_layer = layers / weight,
          .members = supernode.members,
          .flow = supernode.flow,
          .direct_flow = supernode.direct_flow};
}

/// The share of the kept features' influence that lies in supernodes.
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
                           Index groups, const std::optional<OwnGroups>& own)
    : graph(std::move(whole)),
      influence(influence_of(graph)),
      pruned(prune(graph, influence, thresholds)),
      supernodes(own ? own_supernodes(graph, influence, pruned, *own)
                     : find_supernodes(graph, influence, pruned, traits_of, groups)),
      labels(supernode_labels(graph, supernodes)) {}

std::string logit_id(const GraphNode& node) {
  return node.minus < 0 ? std::to_string(node.index) : fmt::format("{}-{}", node.index, node.minus);
}

FeatureTraits traits_in_run(const FeatureNames& names, const GraphNode& node) {
  const RunReader* run = names.run(node.layer);
  if (run == nullptr || !std::ranges::binary_search(run->feature_ids, node.index)) return {};
  const Index row = run->row_of(node.index);
  return {names.families(node.layer)[node.index],
          role_map(run->graphs.read({row, row + 1}, {.roles = true}).front(), run->settings.kernel_inputs())};
}

DescribedGraph describe_graph(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted,
                              FeatureNames& names, const Vocabulary& vocabulary) {
  const AttributionGraph& graph = grouped.graph;
  const GraphScores scores = scores_of(graph, grouped.influence);
  const std::vector<Index> features = kept_features(graph, grouped.influence, grouped.pruned);
  DescribedGraph described;
  described.layers = graph.layers;
  described.features = graph.nodes_of(GraphNode::Kind::feature).size();
  described.left_out = graph.left_out;
  described.edges = graph.edges();
  described.kept_features = std::ssize(features);
  described.kept_edges = std::ssize(grouped.pruned.edges);
  described.grouped_share = grouped_share(grouped, features);
  described.replacement = scores.replacement;
  described.completeness = scores.completeness;
  described.nodes = describe_nodes(grouped, vocabulary);
  described.flows = describe_flows(grouped);
  name_features(described, names);
  for (const GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::token) described.tokens.push_back(vocabulary.text(node.index));
    if (node.kind != GraphNode::Kind::logit) continue;
    described.logits.push_back({node.index, text_of_node(node, vocabulary), node.value});
    if (node.minus >= 0) described.logits.back().minus = node.minus;
  }
  const std::vector<std::string> titles = name_supernodes(grouped, promoted, names, vocabulary);
  for (Index number = 0; number < std::ssize(titles); ++number) {
    DescribedGroup& group = described.groups.emplace_back(describe_supernode(grouped, grouped.supernodes[number]));
    group.group = number;
    group.name = titles[number];
    for (const TokenId token : promoted[number]) group.promotes.push_back(vocabulary.text(token));
  }
  return described;
}

}  // namespace mechgraph
