#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "engine/edges/masked_model.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

constexpr Index megabyte = 1'000'000;

TEST(Budget, HalvesRowsUntilTheyFitAndRefusesByName) {
  const Budget budget{1000 * megabyte, "the job's gigabyte"};
  EXPECT_EQ(budget.rows(megabyte, 600), 600);
  EXPECT_EQ(budget.less(500 * megabyte, "a").rows(megabyte, 2048), 256);
  EXPECT_EQ(budget.rows(2000 * megabyte, 8), 1);
  EXPECT_THAT(refusal([&] { budget.less(400 * megabyte, "a").less(6400 * megabyte, "the table"); }),
              AllOf(HasSubstr("the table"), HasSubstr("6.4 GB"), HasSubstr("600 MB is left of the job's gigabyte")));
  EXPECT_LT(host_budget(2).bytes, host_budget(1).bytes / 2);
}

TEST(Passes, TakeAsManyDictionariesAsLeaveTheBatchesWhole) {
  const Architecture model = small_architecture(SmallModel::gpt2, 80);
  std::vector<PassMember> members;
  for (const Index layer : {1, 0, 1, 0, 1})
    members.push_back({{{layer, Hook::Point::resid_post}}, "a wide one", 100 * megabyte, 0, 0, /*stays=*/true});
  const auto passes = [&](Index bytes) { return plan_passes(model, members, {.budget = {bytes}}); };
  EXPECT_EQ(passes(1000 * megabyte), (Ragged<Index>{{0, 5}, {1, 3, 0, 2, 4}}));
  EXPECT_EQ(passes(310 * megabyte), (Ragged<Index>{{0, 2, 4, 5}, {1, 3, 0, 2, 4}}));
  // Alone, a dictionary makes do with smaller batches.
  EXPECT_EQ(passes(110 * megabyte).rows(), 5);
  EXPECT_LT(tokens_per_batch(model, 128, plan_pass(model, {members[0]}, {.budget = {110 * megabyte}}).device), 2048);
  EXPECT_THAT(refusal([&] { passes(90 * megabyte); }), HasSubstr("a wide one"));
  EXPECT_THAT(refusal([&] { passes(101 * megabyte); }), HasSubstr("rows of 128 tokens"));

  // Those that can be read again share a pass in turn, unless they have the same turn.
  for (PassMember& member : members) member.stays = false;
  EXPECT_EQ(passes(350 * megabyte).rows(), 1);
  EXPECT_EQ(passes(150 * megabyte), (Ragged<Index>{{0, 1, 3, 4, 5}, {1, 3, 0, 2, 4}}));
  EXPECT_FALSE(plan_pass(model, members, {.budget = {1000 * megabyte}}).turns);
  const PassPlan in_turn = plan_pass(model, members, {.budget = {350 * megabyte}});
  EXPECT_FALSE(in_turn.turns.value().reads_ahead);
  EXPECT_LE(in_turn.peak_bytes, 350 * megabyte);
  EXPECT_EQ(tokens_per_batch(model, 128, in_turn.device), 2048);
  std::vector<PassMember> of_each_block(20, members.front());
  for (Index layer = 0; layer < 20; ++layer) of_each_block[layer].recipe.hook.layer = layer;
  EXPECT_TRUE(
      plan_pass(small_architecture(SmallModel::gpt2, 80, 20), of_each_block, accelerator().with({1500 * megabyte}))
          .turns.value()
          .reads_ahead);
  EXPECT_THAT(refusal([&] { passes(1000); }), HasSubstr("block 1 of the model"));
}

TEST(Accelerator, EncodesAMillionLatentsWithinItsBudget) {
  constexpr Index d_in = 8;
  constexpr Index d_sae = 1 << 20;
  const Tensor weight = at::randn({d_in, d_sae});
  // All of their pre-activations would take 400 MB.
  const Tensor inputs = at::randn({96, d_in}).renorm(2, 0, 1e-3).mul(1e3);
  const Device device = accelerator().with({100 * megabyte});
  for (const std::optional<Index> top_k : {std::optional<Index>(), {32}}) {
    const Dictionary dictionary({.d_in = d_in, .d_sae = d_sae, .top_k = top_k},
                                {weight, at::full({d_sae}, -3.8), weight.t(), at::zeros({d_in})}, device);
    const Tensor there = inputs.to(torch_device(device));
    const stand_in::Traffic before = stand_in::traffic();
    EXPECT_LT(peak_bytes([&] { EXPECT_GT(dictionary.encode(there).codes.total(), 20 * 96); }), device.budget.bytes / 2);
    // A real GPU has no such counters.
    const Index counted = is_stand_in(device) ? 1 : 0;
    EXPECT_EQ(stand_in::traffic().copies_to_host - before.copies_to_host, counted);
    EXPECT_EQ(stand_in::traffic().counts_read - before.counts_read, top_k ? 0 : counted * 2 * 96 / 4);
  }
}

TEST(Accelerator, APassOfAnyFamilyStaysWithinItsBudget) {
  for (const SmallModel family : {SmallModel::gpt2, SmallModel::llama, SmallModel::gemma2, SmallModel::gpt_oss,
                                  SmallModel::qwen3_5, SmallModel::gemma4_small}) {
    const Architecture model = small_architecture(family, 80);
    const DictionaryConfig config{.d_in = 80, .d_sae = 4096, .top_k = 8};
    const Tensor weight = at::randn({80, 4096});
    const InputRecipe recipe{{1, Hook::Point::resid_post}, 200, true, true};
    const Device whole = accelerator().with({20 * megabyte});
    const auto encode = [&] {
      const Device left = plan_pass(model, {PassMember::encoding(recipe, "", config, whole)}, whole).device;
      const Dictionary dictionary(config, {weight, at::zeros({4096}), weight.t(), at::zeros({80})}, left);
      InputReader(random_checkpoint(model), {recipe}, {left})
          .encode(random_sequences(model, {3000, 50}), std::array<Index, 1>{0}, PassDictionaries({&dictionary, 1}));
    };
    encode();  // cuBLAS takes its workspace once
    const Index peak = peak_bytes(encode);
    EXPECT_LT(peak, whole.budget.bytes);
    EXPECT_GT(peak, whole.budget.bytes / 4);
  }
}

TEST(Accelerator, TheEdgeEngineKeepsNoCopiesOfItsSourcesAndFollowsTheBudget) {
  const Architecture architecture = small_architecture(SmallModel::gpt2, 80, 12);
  std::vector<Prompt> prompts;
  for (TokenId first = 1; first <= 8; ++first)
    prompts.push_back({std::vector(8, first), std::vector(8, first + 9), {1}, {2}});
  std::vector<Index> peaks;
  std::vector<Tensor> gradients;
  for (const Index bytes : {Index{1} << 40, 25 * megabyte}) {
    MaskedModel model(random_checkpoint(architecture), accelerator().with({bytes}));
    model.set_ablation(Ablation::interchange);
    const auto work = [&] {
      gradients.push_back(to_tensor(
          model.gradient(prompts, Gates(model.graph().edges(), 0.9F), Circuit(model.graph(), true), Loss::task).gates,
          {}));
    };
    work();
    peaks.push_back(peak_bytes(work));
  }
  // A copy of the sources for each of the 25 reads would alone take 12 times their table of 61 x 64 rows.
  EXPECT_LT(peaks[0], 12 * 61 * 64 * 80 * 4);
  EXPECT_LT(peaks[1], peaks[0] / 3);
  EXPECT_LT(relative_error(gradients.back(), gradients.front()), 1e-4);
  MaskedModel cramped(random_checkpoint(architecture), accelerator().with({25 * megabyte}));
  EXPECT_THAT(refusal([&] { cramped.hold(prompts, Loss::task); }), HasSubstr("the edges of 64 tokens"));
}

}  // namespace
}  // namespace mechgraph
