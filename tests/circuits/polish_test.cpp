#include "engine/edge_search/methods.hpp"

#include "circuits/pipeline/checkpointed.hpp"
#include "circuits/planted.hpp"

namespace mechgraph {
namespace {

/// Two heads each carry the task alone.
class Twins : public testing::Test {
 protected:
  Problem problem() {
    return {.model = &model,
            .training = Prompts(prompts).first(30),
            .allowed = all,
            .validation = Prompts(prompts).last(10)};
  }
  Circuit through(const std::string& head) const {
    Circuit circuit(model.graph(), false);
    for (const std::string& name : {"input->" + head + "<v>", head + "->m1", std::string("m1->logits")})
      circuit.set(model.graph().find_edge(name).value_or(0), true);
    return circuit;
  }
  std::vector<std::string> names(const Circuit& circuit) const { return edge_names(model.graph(), circuit); }
  Discovery finish(Method& method) { return run_checkpointed(method, {folder / std::to_string(++runs), 1 << 30}, ""); }

  const Scratch folder;
  MaskedModel model{*planted_model(folder, {.twin = true}).checkpoint(), {}};
  const Circuit all{model.graph(), true};
  const std::vector<Prompt> prompts = planted_prompts();
  const PolishSettings brief{.steps = 15};
  Index runs = 0;
};

TEST_F(Twins, APolishKeepsWhatTheLossNeedsUnderEveryAblation) {
  const Circuit both = through("a0.h1") | through("a0.h2");
  for (const Ablation ablation : {Ablation::zero, Ablation::interchange, Ablation::mean}) {
    model.set_ablation(ablation, std::vector<float>(model.graph().sources() * 32));
    Polish polish(problem(), brief, all, {});
    const Circuit found = finish(polish).circuit;
    EXPECT_EQ(found & both, both);
    EXPECT_LE(found.size(), 8);
    // What it reports of a round is what a plain evaluation gives.
    const std::vector<PolishRound> rounds = polish.rounds();
    EXPECT_EQ(rounds.front().edges, all.size());
    EXPECT_NEAR(rounds.front().loss, problem().fit(problem().training, all, Loss::task).loss, 1e-6);
    EXPECT_LE(problem().fit(prompts, found, Loss::task).loss, 1.1 * rounds.front().loss + 0.001);
    EXPECT_FALSE(rounds.back().validation);
  }
}

TEST_F(Twins, APolishToASizeGivesUpTheLossForIt) {
  Polish polish(problem(), {.steps = 30, .edges = 3}, through("a0.h1") | through("a0.h2"), {});
  EXPECT_THAT(finish(polish).circuit, testing::AnyOf(through("a0.h1"), through("a0.h2")));
  Polish hurried(problem(), {.rounds = 1, .steps = 1, .edges = 3}, all, {});
  EXPECT_THAT(finish(hurried).warning, HasSubstr("ran out of rounds"));
}

TEST_F(Twins, ValidationOverrulesACutThatOnlyTrainingAllows) {
  // These prompts want the other answers, so that what helps on them hurts on validation.
  std::vector<Prompt> wrong = prompts;
  for (Prompt& prompt : wrong) std::swap(prompt.good, prompt.bad);
  Problem misled = problem();
  misled.training = wrong;
  const Circuit start = through("a0.h1");
  Polish polish(misled, brief, start, {});
  EXPECT_EQ(finish(polish).circuit, start);
  EXPECT_TRUE(polish.rounds().at(1).validation);
}

TEST_F(Twins, AnEmptyCircuitStaysEmpty) {
  Polish polish(problem(), brief, ~all, {});
  EXPECT_EQ(finish(polish).circuit, ~all);
}

TEST_F(Twins, APolishAndARepelledSearchResumeToTheSameBits) {
  Problem given = problem();
  given.avoided = {through("a0.h1"), through("a0.h1") | through("a0.h2")};
  given.max_overlap = 0.3;
  using Maker = std::function<std::unique_ptr<Method>(const Problem&)>;
  for (const Maker& make :
       {Maker([&](const Problem& on) { return std::make_unique<Polish>(on, brief, all, std::vector<float>()); }),
        Maker([&](const Problem& on) { return make_discogp(on, {.steps = 100}); })}) {
    const Discovery unbroken = finish(*make(given));
    Index sums = 0;
    Problem failing = given;
    failing.team.sum = [&](std::span<float> values) {
      if (++sums == 60) values.back() = std::nanf("");
    };
    const CheckpointPlan plan{folder / std::to_string(++runs), 1};
    EXPECT_THROW(run_checkpointed(*make(failing), plan, ""), std::runtime_error);
    // The second time, it has ended already.
    for (int time = 0; time < 2; ++time) {
      const Discovery resumed = run_checkpointed(*make(given), plan, "");
      EXPECT_EQ(resumed.scores, unbroken.scores);
      EXPECT_EQ(resumed.circuit, unbroken.circuit);
    }
  }
}

TEST_F(Twins, ABudgetSendsSearchAndPolishThroughTheOtherHead) {
  for (const auto& [first, second] : {std::pair{"a0.h1", "a0.h2"}, {"a0.h2", "a0.h1"}}) {
    Problem repelled = problem();
    repelled.avoided = {through(first)};
    repelled.max_overlap = 0.2;
    const auto search = make_discogp(repelled, {.steps = 200,
                                                .sparsity_start = 0.1,
                                                .sparsity_peak = 0.5,
                                                .sparsity_end = 0.5,
                                                .overlap = 0.1,
                                                .node_weight = 0});
    const Circuit found = repelled.cleaned(finish(*search).circuit);
    EXPECT_THAT(names(found), testing::IsSupersetOf(names(through(second))));
    EXPECT_TRUE(repelled.budget().holds(found));
    Polish polish(repelled, {}, through(first) | through(second), {});
    EXPECT_EQ(names(finish(polish).circuit), names(through(second)));
  }
}

TEST_F(Twins, AThresholdFallsOnlyForAnEdgeThatTheTaskNeeds) {
  const Circuit path = through("a0.h1");
  std::vector<float> logits(model.graph().edges(), -0.8F);
  for (const Index edge : path.edges()) logits[edge] = 3;
  EXPECT_EQ(names(checked_threshold(problem(), logits, path.with(0, true))), names(path));
  logits[path.edges().back()] = -0.4F;
  EXPECT_EQ(names(checked_threshold(problem(), logits, all)), names(path));
}

TEST_F(Twins, APolishDoesNotGiveUpTheTaskForTheBudget) {
  Problem repelled = problem();
  repelled.avoided = {through("a0.h1")};
  repelled.max_overlap = 0.2;
  Polish polish(repelled, brief, through("a0.h1"), {});
  EXPECT_EQ(names(finish(polish).circuit), names(through("a0.h1")));
}

TEST(OverlapBudget, LimitsTheIouWithEachEarlierCircuit) {
  const EdgeGraph graph({.layers = 2, .heads = 4, .d_model = 32});
  for (Index seed = 0; seed < 50; ++seed) {
    Random random(seed, "circuits");
    OverlapBudget budget{.max_iou = 0.3 * random.uniform()};
    for (Index i = 0; i <= seed % 3; ++i)
      budget.earlier.push_back(Circuit::of(graph, std::span<const Index>(random.permutation(graph.edges())).first(15)));
    const std::vector<Index> ranked = random.permutation(graph.edges());
    const Circuit taken = Circuit::of(graph, budget.first_within(ranked, 30, 30));
    ASSERT_EQ(taken.size(), 30);
    EXPECT_TRUE(budget.holds(taken));
    for (const Circuit& circuit : {taken, Circuit::of(graph, std::span(ranked).first(30))}) {
      const bool plainly = std::ranges::all_of(budget.earlier, [&](const Circuit& other) {
        const Index shared = (circuit & other).size();
        return shared <= 1 || shared <= budget.max_iou * (circuit | other).size();
      });
      EXPECT_EQ(budget.holds(circuit), plainly) << seed;
    }
  }
}

TEST(OverlapPrices, DoNotFallAsAChainGrows) {
  const EdgeGraph graph({.layers = 2, .heads = 4, .d_model = 32});
  // Each earlier circuit has edge 0, and nine edges of its own. The search holds on to the first circuit.
  OverlapBudget budget{.max_iou = 0.2};
  for (Index length = 1; length <= 10; ++length) {
    Circuit& circuit = budget.earlier.emplace_back(Circuit(graph, false).with(0, true));
    for (Index i = 0; i < 9; ++i) circuit.set(10 * length + i, true);
    OverlapPrices prices(budget, [](Index /*size*/) { return 1e-3; });
    for (int step = 0; step < 300; ++step) prices.steer(budget.earlier.front(), 1);
    std::vector<double> each(graph.edges());
    prices.add_to(each);
    EXPECT_NEAR(each[10], 0.05, 1e-6);
    // A sum of ten prices would drive out an edge that the task needs.
    EXPECT_NEAR(each[0], 0.05, 1e-6);
    EXPECT_LT(each[20], 1e-3);
  }
}

}  // namespace
}  // namespace mechgraph
