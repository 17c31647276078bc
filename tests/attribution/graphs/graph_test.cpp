#include <Eigen/LU>
#include <numeric>

#include "attribute/groups/group_check.hpp"
#include "attribute/groups/grouped_graph.hpp"
#include "attribute/pipeline/intervention_list.hpp"
#include "base/random.hpp"
#include "engine/attribution_graph/influence.hpp"
#include "engine/attribution_graph/row_sweep.hpp"
#include "similarity/ward.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

using NodeKind = GraphNode::Kind;

/// Three layers and four positions. Five features are active at each but the first, and all edges are there.
AttributionGraph random_graph(const std::function<float(const GraphNode&, const GraphNode&)>& mean = nullptr) {
  std::vector<GraphNode> features;
  features.reserve(45);
  for (std::int32_t i = 0; i < 45; ++i) features.push_back({NodeKind::feature, i / 15, 1 + i / 5 % 3, i % 5, 2});
  AttributionGraph graph(3, {0, 7, 8, 9}, features,
                         {{NodeKind::logit, 3, 3, 4, 0.5}, {NodeKind::logit, 3, 3, 6, 0.25}});
  Random random(0, "edges");
  for (Index target = 0; target < graph.size(); ++target) {
    const GraphNode& to = graph.nodes[target];
    for (std::int32_t source = 0; source < graph.size() && to.kind != NodeKind::error; ++source) {
      const GraphNode& from = graph.nodes[source];
      if (from.layer >= to.layer || from.position > to.position) continue;
      const double noise = std::pow(random.normal(), 3);
      graph.rows[target].push_back({source, static_cast<float>(mean ? mean(from, to) + noise / 100 : noise)});
    }
  }
  return graph;
}

Eigen::MatrixXd matrix_of(const AttributionGraph& graph) {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(graph.size(), graph.size());
  for (Index target = 0; target < graph.size(); ++target) {
    for (const auto [source, weight] : graph.rows[target]) matrix(target, source) = weight;
  }
  return matrix;
}

TEST(Influence, IsTheSumOverAllPaths) {
  const AttributionGraph graph = random_graph();
  Eigen::MatrixXd shares = matrix_of(graph).cwiseAbs();
  for (auto row : shares.rowwise()) row /= std::max(row.sum(), 1e-10);
  Eigen::RowVectorXd weights = Eigen::RowVectorXd::Zero(graph.size());
  weights.tail(2) << 0.5, 0.25;
  const Eigen::RowVectorXd carried =
      weights * (Eigen::MatrixXd::Identity(graph.size(), graph.size()) - shares).inverse();
  const std::vector<double> influence = influence_of(graph);
  for (Index node = 0; node < graph.size(); ++node) EXPECT_NEAR(influence[node], carried[node] - weights[node], 1e-12);

  const GraphScores scores = scores_of(graph, influence);
  EXPECT_NEAR(scores.replacement, carried.segment(57, 4).sum() / 0.75, 1e-12);
  const Eigen::VectorXd not_errors = 1 - shares.middleCols(45, 12).rowwise().sum().array();
  EXPECT_NEAR(scores.completeness, carried.dot(not_errors) / carried.sum(), 1e-12);
}

TEST(Pruning, ACutIsThatOfASort) {
  Random random(0, "scores");
  for (Index trial = 0; trial < 300; ++trial) {
    std::vector<float> scores(1 + random.below(40));
    for (float& score : scores) score = static_cast<float>(random.below(6));
    const double share = random.uniform();
    const float found = cut_at_share(scores, share);
    std::ranges::sort(scores, std::greater());
    std::vector<float> sums(scores.size());
    std::partial_sum(scores.begin(), scores.end(), sums.begin());
    EXPECT_EQ(found, scores[std::ranges::lower_bound(sums, share * sums.back()) - sums.begin()]);
  }
}

TEST(Pruning, KeepsAllOrOnlyWhatIsConnected) {
  const AttributionGraph graph = random_graph();
  const PrunedGraph all = prune(graph, influence_of(graph), {1, 1});
  EXPECT_EQ(all.nodes.size(), graph.nodes.size());
  const PrunedGraph few = prune(graph, influence_of(graph), {0.8, 0.5});
  EXPECT_LT(few.edges.size(), all.edges.size() / 10);
  for (const Index node : kept_features(graph, influence_of(graph), few)) {
    EXPECT_GT(std::ranges::count(few.edges, node, &KeptEdge::source), 0);
    EXPECT_GT(std::ranges::count(few.edges, node, &KeptEdge::target), 0);
  }
}

TEST(RowSweep, FeaturesPastTheLimitBecomeErrors) {
  const AttributionGraph whole = random_graph();
  EXPECT_EQ(most_edges(whole, {}), whole.edges());
  AttributionGraph empty = whole;
  std::ranges::fill(empty.rows, EdgeRow());
  RowSweep sweep(empty, 12);
  Index computed = 0;
  for (Index layer = 3; layer >= 0; --layer) {
    for (const Index target : sweep.start_layer(layer)) {
      sweep.set_row(target, whole.rows[target]);
      ++computed;
    }
  }
  const AttributionGraph limited = std::move(sweep).finish();
  EXPECT_LT(computed, 30);
  EXPECT_EQ(limited.left_out, 33);
  EXPECT_LE(limited.edges(), most_edges(whole, 12));
  const Eigen::VectorXd sums = matrix_of(whole).rowwise().sum();
  for (Index node = 0; node < limited.size(); ++node) {
    const Index place = std::ranges::find(whole.nodes, limited.nodes[node]) - whole.nodes.begin();
    EXPECT_NEAR(matrix_of(limited).row(node).sum(), sums[place], 1e-4);
  }
  const std::vector<double> influence = influence_of(whole);
  const GraphNode top = whole.nodes[std::max_element(influence.begin(), influence.begin() + 45) - influence.begin()];
  EXPECT_EQ(limited.find_feature(top.layer, top.position, top.index).size(), 1);
}

TEST(Intervention, TotalEffectsAreTheSumsOverAllPaths) {
  const AttributionGraph graph = random_graph();
  Eigen::MatrixXd ratios = matrix_of(graph);
  for (Index node = 0; node < 45; ++node) ratios.row(node) /= graph.nodes[node].value;
  const Eigen::MatrixXd paths = (Eigen::MatrixXd::Identity(graph.size(), graph.size()) - ratios).inverse();
  const std::vector<std::vector<double>> effects = total_effects(graph);
  ASSERT_EQ(effects.size(), 45U);
  for (Index node = 0; node < 45; ++node) {
    EXPECT_THAT(effects[node], testing::Pointwise(testing::DoubleNear(1e-6),
                                                  {paths(graph.size() - 2, node), paths(graph.size() - 1, node)}));
  }
}

TEST(Intervention, APredictionFollowsAllPathsAndStopsAtZero) {
  AttributionGraph graph(2, {0, 7}, {{NodeKind::feature, 0, 1, 5, 2}, {NodeKind::feature, 1, 1, 6, 4}},
                         {{NodeKind::logit, 2, 1, 4, 1}});
  graph.rows[1] = {{0, 6}};
  graph.rows.back() = {{0, 1}, {1, 8}};
  const auto change = [&](const Intervention& clamps, bool is_direct) {
    return predicted_change(graph, clamps, is_direct).value()[0];
  };
  EXPECT_EQ(change(scaled_features(graph, {0}, 2), false), 1 + 8 * 6 / 4);
  EXPECT_EQ(change(scaled_features(graph, {0}, 0), false), -1 - 8);
  EXPECT_EQ(change(scaled_features(graph, {0}, 2), true), 1);
  EXPECT_EQ(change({{0, 1, 5, 4}, {1, 1, 6, 4}}, false), 1);
  EXPECT_FALSE(predicted_change(graph, {{0, 1, 4, 1}}, false));
}

TEST(Intervention, AListNamesFeaturesAndGroups) {
  const AttributionGraph graph = random_graph();
  const auto clamps = [&](const std::string& text, const std::vector<AskedGroup>& groups = {}) {
    std::vector<std::array<double, 4>> all;
    for (const auto [layer, position, feature, value] : InterventionList(text, {9, 9, 9}, 4, 4).clamps(graph, groups))
      all.push_back({1.0 * layer, 1.0 * position, 1.0 * feature, value});
    return all;
  };
  using Row = std::array<double, 4>;
  EXPECT_THAT(clamps("1:4"), ElementsAre(Row{1, 1, 4, 0}, Row{1, 2, 4, 0}, Row{1, 3, 4, 0}));
  EXPECT_THAT(clamps(" 1:4@-1, 1:4@3 ,2:8@1 X-1.5"), ElementsAre(Row{1, 3, 4, -3}));
  EXPECT_THAT(clamps("2:8@1=1e1"), ElementsAre(Row{2, 1, 8, 10}));
  EXPECT_THAT(clamps("Group:1,0:2@1*2", {{1, "", {{0, 1, 2}, {2, 1, 3}}}}),
              ElementsAre(Row{0, 1, 2, 4}, Row{2, 1, 3, 4}));
  for (const auto& refused : {std::pair{"3:1", "no layer 3"},
                              {"1:9", "no feature 9"},
                              {"group:9", "no group 9. They go from 0 to 3"},
                              {"1:2@4", "no position 4"},
                              {"12", "expected LAYER"},
                              {"1:2,", "expected LAYER"},
                              {"1:2x", "comes a number"},
                              {"1:2=inf", "comes a number"}})
    EXPECT_THAT(refusal([&] { clamps(refused.first); }), HasSubstr(refused.second));
}

TEST(Ward, MergesAreThoseOfTheDefinition) {
  Random random(0, "points");
  Eigen::MatrixXd means = Eigen::MatrixXd::NullaryExpr(4, 30, [&] { return random.normal(); });
  std::vector<double> weights(30);
  for (double& weight : weights) weight = random.uniform();
  const std::vector<WardMerge> merges = ward_merges(means.transpose() * means, weights);
  ASSERT_EQ(merges.size(), 29U);
  for (const WardMerge& merge : merges) {
    WardMerge best{0, 0, 1e300};
    for (Index b = 0; b < 30; ++b) {
      for (Index a = 0; a < b; ++a) {
        const double cost =
            (means.col(a) - means.col(b)).squaredNorm() * weights[a] * weights[b] / (weights[a] + weights[b]);
        if (weights[a] > 0 && weights[b] > 0 && cost < best.cost) best = {a, b, cost};
      }
    }
    const auto [a, b, cost] = best;
    ASSERT_EQ(std::pair(merge.a, merge.b), std::pair(a, b));
    EXPECT_NEAR(merge.cost, cost, 1e-10);
    means.col(a) = (weights[a] * means.col(a) + weights[b] * means.col(b)) / (weights[a] + weights[b]);
    weights[a] += std::exchange(weights[b], 0);
  }
}

/// Whether each has the members of one position whose ids are all even or all odd, in all layers that are kept there.
void expect_groups_by_parity(const GroupedGraph& grouped) {
  ASSERT_EQ(grouped.supernodes.size(), 6U);
  for (const Supernode& supernode : grouped.supernodes) {
    const std::vector<GraphNode> members = subset(grouped.graph.nodes, supernode.members);
    EXPECT_EQ(std::ssize(members), members[0].index % 2 == 0 ? 9 : 6);
    for (const GraphNode& node : members)
      EXPECT_EQ(std::pair(node.position, node.index % 2), std::pair(members[0].position, members[0].index % 2));
  }
}

TEST(Supernodes, JoinLayersByTheirEdgesRolesOrEffects) {
  const auto by_parity = [](const GraphNode& from, const GraphNode& to) {
    if (from.kind == NodeKind::error) return 0.0F;
    if (from.kind == NodeKind::token) return from.position == to.position ? 4.0F - 8 * (to.index % 2) : 0.0F;
    if (to.kind == NodeKind::logit) return 1.0F - 2 * (from.index % 2);
    return from.index % 2 == to.index % 2 ? 0.1F : 0.0F;
  };
  expect_groups_by_parity(
      {random_graph(by_parity), {1, 1}, [](const GraphNode& /*node*/) { return FeatureTraits(); }, 6});
  const auto evenly = [](const GraphNode& from, const GraphNode& to) {
    return from.kind == NodeKind::token || to.kind == NodeKind::logit ? 1.0F : 0.0F;
  };
  const auto roles = [](const GraphNode& node) { return FeatureTraits{node.index % 2, {{node.index % 2, 1}}}; };
  expect_groups_by_parity({random_graph(evenly), {1, 1}, roles, 6});
  const auto faintly = [](const GraphNode& from, const GraphNode& to) {
    if (from.kind != NodeKind::feature || to.kind != NodeKind::logit) return from.kind == NodeKind::token ? 1.0F : 0.0F;
    return (from.index % 2 == 0) == (to.index == 4) ? 11.0F : 9.0F;
  };
  expect_groups_by_parity(
      {random_graph(faintly), {1, 1}, [](const GraphNode& /*node*/) { return FeatureTraits(); }, 6});
}

TEST(Supernodes, TheCheckComparesWithGroupsOfTheSameLayersAndPositions) {
  std::vector<GraphNode> features;
  Labels by_kind;
  Labels by_layer;
  Ragged<float> of_kind;
  Ragged<float> of_layer;
  for (std::int32_t i = 0; i < 40; ++i) {
    features.push_back({NodeKind::feature, i / 20, 1, i, 1});
    by_kind.push_back(i % 2);
    by_layer.push_back(i / 20);
    of_kind.push_back(std::vector<float>{9, 9.0F + i % 2, 10.0F - i % 2});
    of_layer.push_back(std::vector<float>{0, i < 20 ? 1.0F : -1.0F, 0});
  }
  const GroupCheck real = check_groups(features, by_kind, of_kind).value();
  EXPECT_EQ(std::tuple(real.pairs, real.alike, real.p_value), std::tuple(380, 1, 0.005));
  EXPECT_NEAR(real.chance, 0.5, 0.02);
  const GroupCheck trivial = check_groups(features, by_layer, of_layer).value();
  EXPECT_EQ(std::tuple(trivial.alike, trivial.chance, trivial.p_value), std::tuple(1, 1, 1));
  EXPECT_FALSE(check_groups(features, Labels(40, unassigned), of_kind));

  const auto checked = [](const char* freeze, std::optional<GroupCheck> check) {
    return ListedGraph{{.freeze = freeze, .check = check}};
  };
  const std::vector graphs{checked("none", real), checked("none", {}), checked("none", trivial), checked("all", real)};
  EXPECT_NEAR(pooled_check(graphs, "none").value().chance, 0.75, 0.01);
}

}  // namespace
}  // namespace mechgraph
