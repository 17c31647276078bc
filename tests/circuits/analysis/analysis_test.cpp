#include <bit>

#include "circuits/analysis/core.hpp"
#include "circuits/analysis/core_search.hpp"
#include "circuits/analysis/faithfulness.hpp"
#include "circuits/analysis/linearity.hpp"
#include "circuits/analysis/necessity.hpp"
#include "circuits/planted.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Names = std::vector<std::string>;

const Names planted{"input->a0.h1<v>", "a0.h1->m1", "m1->logits"};
const Names twin{"input->a0.h2<v>", "a0.h2->m1", "m1->logits"};
const Names idle{"input->m0", "m0->m1", "m0->logits", "input->a1.h0<q>", "a1.h0->logits", "m0->a1.h3<k>"};

class Analysis : public OnAllRanks {
 protected:
  Index edge(const std::string& name) const { return graph.find_edge(name).value_or(-1); }
  Circuit of(const Names& names) const {
    Circuit circuit(graph, false);
    for (const std::string& name : names) circuit.set(edge(name), true);
    return circuit;
  }
  /// The oracle: alone, and from scratch.
  double accuracy_of(const Circuit& circuit) { return accuracy(model.evaluate(prompts, {circuit.gates()}, false)[0]); }

  MaskedModel model{*planted_model(own, {.twin = true}).checkpoint(), {}};
  const EdgeGraph& graph = model.graph();
  const Circuit all{graph, true};
  const std::vector<Prompt> prompts = planted_prompts();
  const Evaluator evaluate{comm, &model, prompts};
};

TEST_F(Analysis, CircuitsDealtToTheRanksScoreAsAlone) {
  std::vector<Circuit> circuits(400, all);
  Random random(0, "circuits");
  for (Circuit& circuit : circuits) {
    for (Index each = 0; each < graph.edges(); ++each) circuit.set(each, random.below(3) > 0);
  }
  const std::vector<Trial> trials = Evaluator{comm, &model, prompts, true}(circuits);
  ASSERT_EQ(trials.size(), circuits.size());
  for (std::size_t i = 0; i < circuits.size(); i += 7) {
    EXPECT_NEAR(trials[i].kl, model.gradient(prompts, circuits[i].gates(), circuits[i], Loss::kl).loss / 40, 1e-4);
    EXPECT_EQ(trials[i].accuracy, accuracy_of(circuits[i]));
    EXPECT_NEAR(trials[i].loss, model.gradient(prompts, circuits[i].gates(), circuits[i], Loss::task).loss / 40, 1e-5);
  }
}

TEST_F(Analysis, TheCoreIsAsSmallAsAnySubsetThatWorks) {
  const Circuit pool = of(planted) | of(idle);
  const std::vector<Index> edges = pool.edges();
  int smallest = 99;
  for (unsigned subset = 0; subset < 1U << edges.size(); ++subset) {
    Circuit circuit(graph, false);
    for (std::size_t i = 0; i < edges.size(); ++i) circuit.set(edges[i], (subset >> i & 1) != 0);
    if (accuracy_of(circuit) >= 0.9) smallest = std::min(smallest, std::popcount(subset));
  }
  const CoreSearch search = find_core(evaluate, pool, 0.9, 12);
  EXPECT_TRUE(search.found && search.is_exhaustive);
  EXPECT_EQ(search.best.size(), smallest);
  EXPECT_EQ(edge_names(graph, search.best), planted);
  EXPECT_FALSE(find_core(evaluate, of(idle), 0.9, 12).found);
}

TEST_F(Analysis, ALargePoolIsCutDownGreedily) {
  for (const Index limit : {0, 8}) {
    const CoreSearch search = find_core(evaluate, all, 0.9, limit);
    EXPECT_TRUE(search.found && !search.is_exhaustive);
    EXPECT_THAT(edge_names(graph, search.best), testing::AnyOf(planted, twin));
  }
}

TEST_F(Analysis, RemovingTheCoreBreaksTheCircuitsButNotTheModel) {
  const Json result =
      describe_core(evaluate, evaluate, {of(planted) | of(idle), of(planted) | of({"m0->m1"})}, all, {});
  EXPECT_EQ(result["cumulative"][1]["intersection"], 4);
  EXPECT_EQ(result["cumulative"][1]["on_paths"], 3);
  EXPECT_EQ(result["edges"], planted);
  ASSERT_EQ(result["removals"].size(), 8U);
  for (const Json& row : result["removals"]) {
    // The twin stands in for all but the last edge.
    const Names removed = row["removed"];
    EXPECT_EQ(row["accuracy"] == 1, std::ranges::count(removed, "m1->logits") == 0) << row;
  }
  EXPECT_LT(result["circuits"][0]["accuracy_without_core"], 0.7);
}

TEST_F(Analysis, FindsTheNecessaryEdgesAndTheirStandIns) {
  const Circuit circuit = of(planted) | of(idle) | of({"input->a0.h2<v>"});
  for (const std::optional<Index> screen : {std::optional<Index>(), std::optional<Index>(8)}) {
    const Necessity found = find_necessary_edges(evaluate, circuit, {of(twin), of(idle)}, {.screen = screen});
    std::map<std::string, Names> stand_ins;
    for (const NecessaryEdge& needed : found.edges) {
      EXPECT_EQ(needed.accuracy_without, accuracy_of(circuit.with(needed.edge, false)));
      Names& names = stand_ins[graph.edge_name(needed.edge)];
      for (const EdgeTrial& other : needed.stand_ins) names.push_back(graph.edge_name(other.edge));
    }
    EXPECT_EQ(stand_ins, (std::map<std::string, Names>{{planted[0], {}}, {planted[1], {twin[1]}}, {planted[2], {}}}));
  }
}

TEST_F(Analysis, FaithfulnessHasMibsAreas) {
  model.set_ablation(Ablation::interchange);
  const Circuit carriers = of(planted) | of(twin);
  // Of 110 edges, 5% are the five that matter, and 2% are no path. So the curve rises from 0 to 1 between those.
  const Json best = faithfulness_curve(evaluate, carriers.gates(), all);
  EXPECT_NEAR(best["area"], 0.03 / 2 + 0.95, 0.01);
  EXPECT_NEAR(best["distance"], 0.019 + 0.03 / 2, 0.01);
  // With those last, it rises only between 50% and 100%.
  const Json worst = faithfulness_curve(evaluate, (~carriers).gates(), all);
  EXPECT_NEAR(worst["area"], 0.25, 0.01);
  EXPECT_NEAR(worst["distance"], 0.749, 0.01);
}

TEST_F(Analysis, EffectsAreDerivativesAndATwinMatchesThem) {
  const EdgeEffects effects(evaluate, all);
  std::vector gates(2, all.gates());
  gates[0][edge(planted[1])] += 0.01;
  gates[1][edge(planted[1])] -= 0.01;
  const auto outcomes = model.evaluate(prompts, gates, false);
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    EXPECT_NEAR(effects.of(edge(planted[1]))[i], (outcomes[0][i].logit_diff - outcomes[1][i].logit_diff) / 0.02, 1e-3);
  }
  EXPECT_THAT(edge_names(graph, effects.match(of({planted[1]}), of(idle) | of({twin[1], twin[2]}), 1)),
              ElementsAre(twin[1]));

  const Json result = describe_linearity(evaluate, evaluate, all, 0);
  EXPECT_LT(result["matches"][0]["linear_gap"], 0.1 * result["matches"][0]["effect"].get<double>());
  // Two cuts on one path count twice in the expansion.
  EXPECT_GT(result["expansion"].back()["error"], result["margin"]);
}

}  // namespace
}  // namespace mechgraph
