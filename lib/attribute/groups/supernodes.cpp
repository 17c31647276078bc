#include "attribute/groups/supernodes.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "engine/attribution_graph/intervention.hpp"
#include "features/kernels/role.hpp"
#include "similarity/ward.hpp"

namespace mechgraph {
namespace {

/// Of a position's kept features, only the most influential are grouped.
constexpr Index most_grouped = 2048;
constexpr Index edges_in_a_profile = 64;

/// A feature's vector has five parts, of these lengths. The roles have the lowest keys.
constexpr double roles_length = 1;
constexpr double edges_length = 1;
constexpr double effects_length = 2;
constexpr double family_length = 0.5;
/// The share of a feature's mean effect on the logits that `centred_effects` subtracts.
constexpr double removed_share = 0.8;
constexpr std::int64_t part_keys = std::int64_t{1} << 32;
constexpr std::int64_t inputs_key = role_key(Role::after, 0) + part_keys;
constexpr std::int64_t outputs_key = inputs_key + part_keys;
constexpr std::int64_t effects_key = outputs_key + part_keys;
constexpr std::int64_t family_key = effects_key + part_keys;

/// Builds the vectors by which features are compared.
class FeatureVectors {
 public:
  FeatureVectors(const AttributionGraph& graph, const PrunedGraph& pruned)
      : graph_(&graph), inputs_(graph.size()), outputs_(graph.size()), effects_(total_effects(graph)) {
    for (const KeptEdge& edge : pruned.edges) {
      inputs_[edge.target].push_back({inputs_key + edge.source, edge.flow});
      outputs_[edge.source].push_back({outputs_key + edge.target, edge.flow});
    }
  }

  std::vector<MapEntry> of(Index node, FeatureTraits traits) const {
    std::vector<MapEntry> entries = std::move(traits.roles);
    scale_to_length(entries, roles_length);
    add_largest(inputs_[node], edges_length, entries);
    add_largest(outputs_[node], edges_length, entries);
    add_largest(centred_effects(node), effects_length, entries);
    if (traits.family != unassigned)
      entries.push_back({family_key + graph_->nodes[node].layer * part_keys + traits.family, family_length});
    merge_keys(entries);
    scale_to_length(entries, 1);
    return entries;
  }

 private:
  /// How the feature favours one logit over another. Some of the mean stays, for one that moves them all alike.
  std::vector<MapEntry> centred_effects(Index node) const {
    const std::vector<double>& own = effects_[node];
    const double common = removed_share * std::accumulate(own.begin(), own.end(), 0.0) / std::ssize(own);
    std::vector<MapEntry> entries;
    entries.reserve(own.size());
    for (const double effect : own) entries.push_back({effects_key + std::ssize(entries), effect - common});
    return entries;
  }

  static void add_largest(std::vector<MapEntry> edges, double length, std::vector<MapEntry>& entries) {
    std::ranges::stable_sort(edges, std::greater(), [](const MapEntry& edge) { return std::abs(edge.value); });
    edges.resize(std::min(std::ssize(edges), edges_in_a_profile));
    scale_to_length(edges, length);
    entries.insert(entries.end(), edges.begin(), edges.end());
  }

  const AttributionGraph* graph_;
  /// Indexed by node.
  std::vector<std::vector<MapEntry>> inputs_, outputs_;
  std::vector<std::vector<double>> effects_;
};

/// The inner product of two sparse vectors that are sorted by key.
double sorted_product(std::span<const MapEntry> a, std::span<const MapEntry> b) {
  double sum = 0;
  for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const auto [of_a, of_b] = std::pair(a[i].key, b[j].key);
    if (of_a == of_b) sum += a[i].value * b[j].value;
    i += of_a <= of_b ? 1 : 0;
    j += of_b <= of_a ? 1 : 0;
  }
  return sum;
}

/// The inner products of the vectors, and zeros for as many further items as make `size`.
Eigen::MatrixXd inner_products(const FeatureMap& vectors, Index size) {
  Eigen::MatrixXd products = Eigen::MatrixXd::Zero(size, size);
#pragma omp parallel for schedule(dynamic)
  for (Index a = 0; a < vectors.rows(); ++a) {
    for (Index b = 0; b <= a; ++b) products(a, b) = products(b, a) = sorted_product(vectors[a], vectors[b]);
  }
  return products;
}

/// Ward's merges of unit vectors and, as a last item, the origin, which is too heavy to move. A vector that merges with
/// the origin is in no group.
std::vector<WardMerge> merges_with_origin(const FeatureMap& vectors, std::vector<double> weights) {
  weights.push_back(1e6 * std::accumulate(weights.begin(), weights.end(), 0.0));
  return ward_merges(inner_products(vectors, vectors.rows() + 1), std::move(weights));
}

/// For each node the root of its cluster after these merges. The root of the last node stays that node.
std::vector<Index> roots_after(std::span<const WardMerge> merges, Index nodes) {
  std::vector<Index> parents(nodes);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](Index node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  for (const WardMerge& merge : merges) {
    const auto [low, high] = std::ranges::minmax({root_of(merge.a), root_of(merge.b)});
    parents[low] = high;
  }
  for (Index node = 0; node < nodes; ++node) parents[node] = root_of(node);
  return parents;
}

void add_flows(const AttributionGraph& graph, const PrunedGraph& pruned, std::vector<Supernode>& supernodes) {
  const Labels labels = supernode_labels(graph, supernodes);
  for (const KeptEdge& edge : pruned.edges) {
    if (labels[edge.source] == unassigned || labels[edge.source] == labels[edge.target]) continue;
    Supernode& source = supernodes[labels[edge.source]];
    source.flow += std::abs(edge.flow);
    if (graph.nodes[edge.target].kind == GraphNode::Kind::logit) source.direct_flow += std::abs(edge.flow);
  }
}

}  // namespace

std::vector<Index> kept_features(const AttributionGraph& graph, const std::vector<double>& influence,
                                 const PrunedGraph& pruned) {
  std::vector<Index> features(pruned.nodes.begin(),
                              std::ranges::lower_bound(pruned.nodes, graph.nodes_of(GraphNode::Kind::feature).end));
  std::ranges::stable_sort(features, std::greater(), [&](Index node) { return influence[node]; });
  return features;
}

Labels supernode_labels(const AttributionGraph& graph, const std::vector<Supernode>& supernodes) {
  Labels labels(graph.size(), unassigned);
  for (std::int32_t number = 0; number < std::ssize(supernodes); ++number) {
    for (const Index node : supernodes[number].members) labels[node] = number;
  }
  return labels;
}

std::vector<Supernode> own_supernodes(const AttributionGraph& graph, const std::vector<double>& influence,
                                      const PrunedGraph& pruned, const OwnGroups& own) {
  std::map<FeaturePlace, std::size_t> group_of;
  std::vector<Supernode> supernodes;
  for (const OwnGroup& group : own.groups) {
    for (const FeaturePlace& place : group.features) group_of[place] = supernodes.size();
    supernodes.push_back({.name = group.name});
  }
  for (const Index node : kept_features(graph, influence, pruned)) {
    const auto found = group_of.find({graph.nodes[node].layer, graph.nodes[node].position, graph.nodes[node].index});
    if (found != group_of.end()) supernodes[found->second].members.push_back(node);
  }
  std::erase_if(supernodes, [](const Supernode& supernode) { return supernode.members.empty(); });
  add_flows(graph, pruned, supernodes);
  return supernodes;
}

std::vector<Index> lesser_part(const AttributionGraph& graph, const std::vector<double>& influence,
                               const PrunedGraph& pruned, const TraitsOf& traits_of,
                               const std::vector<Index>& members) {
  const FeatureVectors builder(graph, pruned);
  FeatureMap vectors;
  std::vector<double> weights;
  for (const Index node : std::span(members).first(std::min(std::ssize(members), most_grouped))) {
    vectors.push_back(builder.of(node, traits_of(graph.nodes[node])));
    weights.push_back(std::max(influence[node], 1e-12));
  }
  const std::vector<WardMerge> merges = ward_merges(inner_products(vectors, vectors.rows()), weights);
  const std::vector<Index> roots = roots_after(std::span(merges).first(merges.size() - 1), vectors.rows());
  std::vector<Index> part;
  for (Index i = 0; i < vectors.rows(); ++i) {
    if (roots[i] != roots.front()) part.push_back(members[i]);
  }
  return part;
}

std::vector<Supernode> find_supernodes(const AttributionGraph& graph, const std::vector<double>& influence,
                                       const PrunedGraph& pruned, const TraitsOf& traits_of, Index count) {
  if (count == 0) return {};
  std::vector<std::vector<Index>> by_position(graph.positions);
  for (const Index node : kept_features(graph, influence, pruned)) {
    std::vector<Index>& own = by_position[graph.nodes[node].position];
    if (std::ssize(own) < most_grouped && influence[node] > 0) own.push_back(node);
  }
  const FeatureVectors builder(graph, pruned);
  const Index origin = graph.size();
  std::vector<WardMerge> merges;
  for (std::vector<Index> items : by_position) {
    FeatureMap vectors;
    for (const Index node : items) vectors.push_back(builder.of(node, traits_of(graph.nodes[node])));
    const std::vector<double> weights = subset(influence, items);
    items.push_back(origin);
    for (const auto& [a, b, cost] : merges_with_origin(vectors, weights)) merges.push_back({items[a], items[b], cost});
  }
  // There is a merge for each feature, and each leaves one group less.
  std::ranges::stable_sort(merges, {}, &WardMerge::cost);
  merges.resize(std::max<Index>(std::ssize(merges) - count, 0));
  const std::vector<Index> roots = roots_after(merges, origin + 1);

  std::map<Index, Supernode> by_root;
  for (const std::vector<Index>& items : by_position) {
    for (const Index node : items) {
      if (roots[node] != origin) by_root[roots[node]].members.push_back(node);
    }
  }
  std::vector<Supernode> supernodes;
  supernodes.reserve(by_root.size());
  for (auto& entry : by_root) supernodes.push_back(std::move(entry.second));
  add_flows(graph, pruned, supernodes);
  std::ranges::stable_sort(supernodes, std::greater(), &Supernode::flow);
  return supernodes;
}

}  // namespace mechgraph
