#include "effects/results/overlap_result.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(ProfileOverlap, IsTheWeightedJaccardIndexOfShares) {
  EXPECT_DOUBLE_EQ(weighted_jaccard(as_shares({3, -1, 0}), as_shares({-20, 0, 20})), 0.5 / 1.5);
  EXPECT_DOUBLE_EQ(weighted_jaccard({1, 1, 0, 0}, {0, 1, 1, 1}), 0.25);
  const WeightOverlap result = compare_weights({{1, 0}, {1, 1}, {0, 0}}, {{{1, 0}, {0, 1}}, {{1, 0}}, {{0, 0}}});
  EXPECT_EQ(result.mean, 0.5);
  EXPECT_TRUE(std::isnan(result.pairs[1].overlap));
  EXPECT_EQ(result.chance, 0.5);
  EXPECT_THAT(result.chance_range, ElementsAre(testing::DoubleEq(0.05), testing::DoubleEq(0.95)));
}

TEST(ProfileOverlap, ARandomCircuitKeepsEveryNodesNumberOfEdges) {
  const EdgeGraph graph(gpt2_small_shape);
  Circuit circuit(graph, false);
  Circuit allowed(graph, true);
  Random random(0, "edges");
  for (Index edge = 0; edge < graph.edges(); ++edge) {
    const double draw = random.uniform();
    circuit.set(edge, draw < 0.01);
    allowed.set(edge, draw < 0.8);
  }
  const auto degrees = [&](const Circuit& some) {
    std::vector<Index> counts(graph.sources() + graph.destinations());
    for (const Index edge : some.edges()) {
      ++counts[graph.source_of(edge)];
      ++counts[graph.sources() + graph.destination_of(edge)];
    }
    return counts;
  };
  const Circuit other = rewired(graph, circuit, allowed, Random(0, "rewiring"));
  EXPECT_EQ(degrees(other), degrees(circuit));
  EXPECT_EQ(other & allowed, other);
  EXPECT_LT((other & circuit).size(), circuit.size() / 10);

  const Weights nodes = node_weights(graph, Circuit::of(graph, std::array{graph.find_edge("m0->a10.h7<v>").value()}));
  const Weights shuffled = shuffled_nodes(graph, nodes, Random(0, "nodes"));
  EXPECT_EQ(std::ranges::count(shuffled, 1), 2);
  EXPECT_EQ(std::count(&shuffled[graph.head_source(10, 0)], &shuffled[graph.mlp_source(10)], 1), 1);
}

TEST(ProfileOverlap, TheVerdictNeedsDictionariesThatHold) {
  const auto verdict = [](double overlap, double variance, double errors) {
    return overlap_verdict({.features = {.mean = overlap, .chance = 0.3, .chance_range = {0.2, 0.4}},
                            .error_share = errors,
                            .explained_variance = variance});
  };
  EXPECT_EQ(verdict(0.5, 0.8, 0.2), "more-than-chance");
  EXPECT_EQ(verdict(0.35, 0.8, 0.2), "as-by-chance");
  EXPECT_EQ(verdict(0.1, 0.8, 0.2), "less-than-chance");
  EXPECT_EQ(verdict(0.5, 0.4, 0.2), "too-little-explained");
  EXPECT_EQ(verdict(0.5, std::nan(""), 0.2), "too-little-explained");
  EXPECT_EQ(verdict(0.5, 0.8, 0.6), "too-little-explained");
  EXPECT_EQ(verdict(std::nan(""), 0.8, 0.2), "undecided");
}

}  // namespace
}  // namespace mechgraph
