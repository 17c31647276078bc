#include "engine/edge_search/methods.hpp"

#include "base/strings.hpp"
#include "circuits/pipeline/checkpointed.hpp"
#include "circuits/planted.hpp"
#include "support/devices.hpp"

namespace mechgraph {
namespace {

class Methods : public testing::TestWithParam<std::string> {
 protected:
  Methods() {
    settings.name = GetParam() == "oasr" ? "discogp" : replace_all(GetParam(), "-blocks", "");
    if (GetParam() == "oasr") settings.discogp = DiscoGpSettings::oasr();
    settings.anneal.steps = settings.discogp.steps = 300;
    settings.discogp.batch = 8;
    // The model's random weights carry a little too.
    settings.anneal.balance = 1;
    // These weights are shared among 110 edges and 10 nodes.
    settings.discogp.sparsity_start = 0.2;
    settings.discogp.sparsity_peak = settings.discogp.sparsity_end = 2;
    settings.discogp.node_weight = 0.15;
    settings.acdc.blocks = GetParam() == "acdc-blocks";
    settings.eap.edges = 3;
    // The multipliers pull on each of 110 edges, not 32,491, and so must stay smaller.
    settings.edge_pruning = {.steps = 400, .batch = 8, .sparsity = 1 - 3.0 / 110, .multiplier_rate = 0.01, .ramp = 0.6};
    model.set_ablation(settings.name == "discogp" ? Ablation::zero : Ablation::interchange);
  }

  Problem problem() { return {&model, prompts, Circuit(model.graph(), true), 1}; }
  Discovery run(const Problem& given) {
    return run_checkpointed(*settings.make(given), {folder / fmt::format("run-{}", ++runs), 1 << 30}, "");
  }
  Index edge(const std::string& name) { return model.graph().find_edge(name).value_or(-1); }

  const Scratch folder;
  MaskedModel model{*planted_model(folder).checkpoint(), {}};
  std::vector<Prompt> prompts = planted_prompts();
  MethodSettings settings;
  Index runs = 0;
};

TEST_P(Methods, FindThePlantedCircuit) {
  const Circuit circuit = without_dead_ends(model.graph(), run(problem()).circuit);
  std::vector<std::string> names;
  for (const Index found : circuit.edges()) names.push_back(model.graph().edge_name(found));
  EXPECT_THAT(names, ElementsAre("input->a0.h1<v>", "a0.h1->m1", "m1->logits"));
}

TEST(Acdc, TrialsThatAGpuIsGivenAheadChangeNothingButItsWaits) {
  const Scratch folder;
  const std::vector<Prompt> prompts = planted_prompts();
  std::vector<Discovery> found;
  Index waits = 0;
  for (const Device& device : devices()) {
    MaskedModel model(*planted_model(folder).checkpoint(), device);
    model.set_ablation(Ablation::interchange);
    const std::unique_ptr<Method> method = make_acdc({&model, prompts, Circuit(model.graph(), true), 1}, {});
    waits = -stand_in::traffic().waits;
    for (Index step = 0; step < method->steps(); ++step) method->step(step);
    waits += stand_in::traffic().waits;
    found.push_back(method->result());
  }
  EXPECT_EQ(found[1].circuit.edges(), found[0].circuit.edges());
  EXPECT_THAT(found[1].scores, testing::Pointwise(testing::FloatNear(1e-3F), found[0].scores));
  // Alone, each of the edges that are tried would be waited for, and each destination's first loss.
  EXPECT_LT(waits, 25);
}

TEST_P(Methods, KeepExcludedEdgesOffUnderEveryAblation) {
  settings.anneal.steps = settings.discogp.steps = settings.edge_pruning.steps = 10;
  for (const Ablation ablation : {Ablation::zero, Ablation::interchange, Ablation::mean}) {
    model.set_ablation(ablation, std::vector<float>(model.graph().sources() * 32));
    Problem limited = problem();
    limited.allowed.set(edge("a0.h1->m1"), false);
    EXPECT_FALSE(run(limited).circuit.has(edge("a0.h1->m1")));
  }
}

TEST_P(Methods, ResumeFromACheckpointToTheSameBits) {
  settings.anneal.steps = settings.discogp.steps = settings.edge_pruning.steps = 30;
  const std::vector<Prompt> once = prompts;
  prompts.insert(prompts.end(), once.begin(), once.end());  // so that EAP takes two steps
  const Discovery unbroken = run(problem());

  // A NaN from another rank, part of the way through.
  Index sums = 0;
  Problem failing = problem();
  const Index failing_sum = settings.acdc.blocks ? 12 : 25;
  failing.team.sum = [&](std::span<float> values) {
    if (++sums == (settings.is_eap() ? 2 : failing_sum)) values.back() = std::nanf("");
  };
  const CheckpointPlan plan{folder / "checkpoint", 1};
  EXPECT_THAT([&] { run_checkpointed(*settings.make(failing), plan, ""); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("NaN")));
  ASSERT_TRUE(std::filesystem::exists(plan.file.path));
  const Discovery resumed = run_checkpointed(*settings.make(problem()), plan, "");
  EXPECT_EQ(resumed.scores, unbroken.scores);
  EXPECT_EQ(resumed.circuit, unbroken.circuit);
  EXPECT_EQ(resumed.curve, unbroken.curve);
  EXPECT_EQ(unbroken.curve.empty(), GetParam().starts_with("eap"));
}

TEST(EdgePruning, KeepsNoMoreEdgesThanItsTargetAndSaysHowFarItsGatesCame) {
  const Scratch folder;
  MaskedModel model{*planted_model(folder).checkpoint(), {}};
  const std::vector<Prompt> prompts = planted_prompts();
  const auto method = make_edge_pruning({&model, prompts, Circuit(model.graph(), true)}, {.steps = 3, .edges = 7});
  const Discovery found = run_checkpointed(*method, {folder / "checkpoint"}, "");
  EXPECT_EQ(found.circuit.size(), 7);
  EXPECT_EQ(found.uncut, Circuit(model.graph(), true));
  EXPECT_THAT(found.warning, HasSubstr("reached a sparsity of 0.000, short of 0.936"));
}

INSTANTIATE_TEST_SUITE_P(All, Methods,
                         testing::Values("anneal", "discogp", "oasr", "acdc", "acdc-blocks", "eap", "eap-ig",
                                         "edge-pruning"));

}  // namespace
}  // namespace mechgraph
