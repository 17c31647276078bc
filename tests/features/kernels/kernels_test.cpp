#include <Eigen/Cholesky>
#include <set>

#include "base/random.hpp"
#include "features/kernels/kernels.hpp"
#include "io/json_parser.hpp"
#include "similarity/labels.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

using Weights = Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic>;
using Histogram = std::map<std::int64_t, double>;

std::vector<float> matrix_of(const FeatureMap& map, Normalization normalization) {
  std::vector<float> matrix(map.rows() * map.rows());
  Kernel(map, normalization).compute({0, map.rows()}, matrix);
  return matrix;
}

Histogram map_of(const std::string& kernel, const FeatureGraph& graph, const KernelInputs& inputs) {
  Histogram map;
  for (const MapEntry& entry : find_kernel(kernel).map(graph, inputs)) {
    EXPECT_TRUE(map.emplace(entry.key, entry.value).second) << kernel << " has a key twice";
  }
  return map;
}

std::vector<FeatureGraph> random_graphs(Index count) {
  std::vector<FeatureGraph> graphs(count);
  for (FeatureId id = 0; id < count; ++id) {
    Random random(id, "graph");
    FeatureGraph& graph = graphs[id] = {id};
    const std::vector<Index> tokens = random.permutation(60);
    for (std::int32_t b = 0, nodes = 1 + id % 12; b < nodes; ++b) {
      const auto token = static_cast<TokenId>(tokens[b]);
      graph.nodes.push_back({token, 50 - b});
      graph.roles.push_back({static_cast<Role>(b / 3), token, static_cast<float>(random.uniform())});
      for (std::int32_t a = 0; a < b; ++a) {
        const auto weight = static_cast<std::int32_t>(3 + random.below(1 + random.below(400)));
        if (random.below(3) == 0) graph.edges.push_back({a, b, weight, static_cast<int>(random.below(weight + 1))});
      }
    }
  }
  return graphs;
}

/// The definition of wl_binned.hpp, on a dense matrix whose row holds a node's edges.
Histogram plain_wl(const Weights& weights, const KernelInputs& inputs, Index iterations, Index first_key = 0) {
  const Eigen::VectorXd strengths = weights.rowwise().sum().cast<double>();
  const double bins = inputs.settings.bins;
  Eigen::VectorXd labels =
      (bins * (1 + strengths.array()).log() / std::log(1.0 + inputs.graphs.max_strength())).floor().min(bins - 1);
  for (Index i = 0; i < iterations; ++i) {
    const Eigen::VectorXd means = ((weights.cast<double>() * labels).array() / strengths.array() + 0.5).floor();
    labels = (strengths.array() > 0).select(means, labels);
  }
  Histogram histogram;
  for (const double label : labels) ++histogram[first_key + static_cast<Index>(label)];
  return histogram;
}

Histogram plain_directed_wl(const Weights& weights, const KernelInputs& inputs) {
  Histogram both = plain_wl(weights, inputs, 3);
  both.merge(plain_wl(weights.transpose(), inputs, 3, inputs.settings.bins));
  return both;
}

TEST(Kernels, TheBinnedOnesEqualTheirDefinitions) {
  const KernelInputs inputs{.graphs = {.min_cooccurrence = 20}};
  Index changed_by_shuffling = 0;
  for (const FeatureGraph& graph : random_graphs(100)) {
    Weights in_order = Weights::Zero(std::ssize(graph.nodes), std::ssize(graph.nodes));
    for (const Edge& edge : graph.edges) {
      in_order(edge.a, edge.b) = edge.forward;
      in_order(edge.b, edge.a) = edge.weight - edge.forward;
    }
    const Weights both = in_order + in_order.transpose();
    EXPECT_EQ(map_of("wl-binned", graph, inputs), plain_wl(both, inputs, 3));
    EXPECT_EQ(map_of("wl-no-edges", graph, inputs), plain_wl(both, inputs, 0));
    EXPECT_EQ(map_of("wl-triangular", graph, inputs),
              plain_directed_wl(both.triangularView<Eigen::StrictlyLower>(), inputs));
    EXPECT_EQ(map_of("wl-directed", graph, inputs),
              plain_directed_wl((in_order.array() >= 20).select(in_order, 0), inputs));
    EXPECT_EQ(map_of("wl-shuffled", graph, {.settings = {.iterations = 0}}), plain_wl(both, inputs, 0));
    changed_by_shuffling += map_of("wl-shuffled", graph, inputs) != plain_wl(both, inputs, 3) ? 1 : 0;
  }
  EXPECT_GT(changed_by_shuffling, 50);
}

TEST(Kernels, TheSubtreeKernelIsGrakelsIntegerMatrix) {
  const Json expected = read_json(fixture("kernels.json"))["subtree"];
  std::vector<FeatureGraph> graphs;
  for (const Json& one : expected["graphs"]) {
    FeatureGraph& graph = graphs.emplace_back();
    for (const TokenId token : one["tokens"]) graph.nodes.push_back({token, 1});
    for (const Json& edge : one["edges"]) graph.edges.push_back({edge[0], edge[1], static_cast<int>(graphs.size()), 0});
  }
  ASSERT_EQ(expected["matrices"].size(), 2U);
  for (const auto& [iterations, rows] : expected["matrices"].items()) {
    const FeatureMap map =
        find_kernel("wl-subtree").map_all(graphs, {.settings = {.iterations = std::stoi(iterations)}});
    std::vector<float> flat;
    for (const Json& row : rows) flat.insert(flat.end(), row.begin(), row.end());
    EXPECT_EQ(matrix_of(map, Normalization::none), flat) << iterations;
  }
}

TEST(Kernels, TheBaselinesReadCountsRanksAndSets) {
  const FeatureGraph a{.id = 1, .nodes = {{7, 5}, {2, 4}, {9, 1}}, .edges = {{0, 2, 3, 0}, {1, 2, 8, 0}}};
  const FeatureGraph b{.nodes = {{9, 6}, {4, 2}}};
  const KernelInputs inputs{.decoder = std::make_shared<Decoder>(Ragged<float>{{0, 2, 4}, {1, 2, -3, 4}})};
  EXPECT_EQ(map_of("histogram", a, inputs), (Histogram{{2, 4}, {7, 5}, {9, 1}}));
  EXPECT_EQ(map_of("cooccurrence", a, inputs), (Histogram{{2, 3}, {32, 8}}));
  EXPECT_EQ(map_of("decoder", a, inputs), (Histogram{{0, -3}, {1, 4}}));
  const GraphKernel& jaccard = find_kernel("jaccard");
  EXPECT_THAT(matrix_of(jaccard.map_all({a, b, {}}, inputs), jaccard.normalization),
              ElementsAre(1, 0.25, 0, 0.25, 1, 0, 0, 0, 0));
}

TEST(Kernels, RoleScalesEachRolesRootsOfScoresToItsLength) {
  const FeatureGraph graph{.roles = {{Role::at, 5, 16}, {Role::at, 2, 9}, {Role::next, 2, 7}}};
  const auto values = [&](const KernelInputs& inputs) {
    return column(find_kernel(role_kernel).map(graph, inputs), &MapEntry::value);
  };
  using testing::DoubleEq;
  EXPECT_THAT(values({}), ElementsAre(DoubleEq(1.2), DoubleEq(0.9), DoubleEq(1)));
  EXPECT_DOUBLE_EQ(values({.settings = {.role_power = 1}})[0], 1.5 * 16 / std::hypot(16, 9));
}

TEST(Kernels, APairsValueDoesNotDependOnTheOtherFeatures) {
  const std::vector<FeatureGraph> all = random_graphs(200);
  Ragged<float> rows;
  Random random(0, "decoder");
  for (int i = 0; i < 200 * 20; ++i) {
    rows.values.push_back(static_cast<float>(random.normal()));
    if (i % 20 == 19) rows.end_row();
  }
  const KernelInputs inputs{.decoder = std::make_shared<Decoder>(rows)};
  ASSERT_EQ(kernel_names().size(), 11U);
  const std::vector<Index> few{191, 11, 58, 107, 34, 95};
  for (const std::string& name : kernel_names()) {
    const GraphKernel& kernel = find_kernel(name);
    const std::vector<float> large = matrix_of(kernel.map_all(all, inputs), kernel.normalization);
    const std::vector<float> small = matrix_of(kernel.map_all(subset(all, few), inputs), kernel.normalization);
    for (Index i = 0; i < 36; ++i) EXPECT_EQ(small[i], large[few[i / 6] * 200 + few[i % 6]]) << name;
    EXPECT_GT(std::set(small.begin(), small.end()).size(), 2U) << name;
  }
}

KernelInputs inputs_with_decoder(Index features) {
  Decoder decoder;
  Random random(0, "decoder");
  for (Index i = 0; i < features; ++i) {
    for (int d = 0; d < 5; ++d) decoder.rows.values.push_back(static_cast<float>(random.normal()));
    decoder.rows.end_row();
  }
  return {.decoder = std::make_shared<const Decoder>(decoder)};
}

TEST(Kernels, AreSymmetricAndPositiveSemidefinite) {
  constexpr Index n = 120;
  for (const std::string& name : kernel_names()) {
    const GraphKernel& kernel = find_kernel(name);
    const std::vector<float> values =
        matrix_of(kernel.map_all(random_graphs(n), inputs_with_decoder(n)), kernel.normalization);
    const Eigen::MatrixXd matrix = Eigen::MatrixXf::Map(values.data(), n, n).cast<double>();
    EXPECT_TRUE(matrix == matrix.transpose()) << name;
    // Cholesky's method fails on any eigenvalue below what rounding to fp32 explains.
    EXPECT_EQ((matrix + 1e-5 * Eigen::MatrixXd::Identity(n, n)).llt().info(), Eigen::Success) << name;
  }
}

TEST(Kernels, AreBlindToTheOrderOfNodesUnlessDefinedByIt) {
  const std::set<std::string> by_rank{"cooccurrence", "wl-triangular", "wl-shuffled"};
  std::set<std::string> changed;
  const KernelInputs inputs = inputs_with_decoder(120);
  for (const FeatureGraph& graph : random_graphs(120)) {
    Random random(graph.id, "order");
    const std::vector<Index> place = random.permutation(std::ssize(graph.nodes));
    FeatureGraph moved = graph;
    for (std::size_t i = 0; i < place.size(); ++i) moved.nodes[place[i]] = graph.nodes[i];
    for (Edge& edge : moved.edges) {
      const auto a = static_cast<std::int32_t>(place[edge.a]);
      const auto b = static_cast<std::int32_t>(place[edge.b]);
      edge = a < b ? Edge{a, b, edge.weight, edge.forward} : Edge{b, a, edge.weight, edge.weight - edge.forward};
    }
    random.shuffle(moved.edges);
    for (const std::string& name : kernel_names()) {
      if (map_of(name, graph, inputs) != map_of(name, moved, inputs)) changed.insert(name);
    }
  }
  EXPECT_EQ(changed, by_rank);
}

}  // namespace
}  // namespace mechgraph
