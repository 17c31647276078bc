// A model and dictionaries that come in turn give the bits of those that stay in memory.

#include <ATen/ops/zeros.h>

#include <atomic>

#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/splicer.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/architectures.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

/// A dictionary at the embedding, one that masks tokens, a transcoder across two blocks, and one after the last block.
class InTurn : public testing::Test {
 protected:
  static constexpr Index context = 32;
  static constexpr Index latents = 4000;

  static std::vector<InputRecipe> four_recipes() {
    using enum Hook::Point;
    return {{{0, resid_pre}, context},
            {{0, attn_out}, context, true, false, {{.start = 3}, {7}}},
            {.hook = {0, mlp_in}, .context_size = context, .output = Hook{1, mlp_out}},
            {{1, resid_post}, context, true, true}};
  }

  DictionaryConfig config_of(const Architecture& model, Index member) const {
    return {.d_in = model.d_model,
            .d_sae = latents,
            .top_k = 3 + member,
            .d_out = recipes[member].output ? std::optional(model.d_model) : std::nullopt};
  }

  std::vector<PassMember> members_of(const Architecture& model, const Device& device) const {
    std::vector<PassMember> members;
    members.reserve(all.size());
    for (const Index member : all)
      members.push_back(PassMember::encoding(recipes[member], "a dictionary", config_of(model, member), device));
    return members;
  }

  PassDictionaries dictionaries_of(const Architecture& model, const PassPlan& plan) {
    const auto load = [this, model, device = plan.device](Index member) {
      ++loads;
      const Tensor weight = normal_tensor({model.d_model, latents}, Random(member, "weight")).div(30);
      return Dictionary(config_of(model, member),
                        {weight, at::zeros({latents}), weight.t(), at::zeros({model.d_model})}, device);
    };
    return {std::ssize(all), load, plan.turns.has_value()};
  }

  /// Text by text, and within each member by member.
  std::vector<Encoded> encoded(const Architecture& model, const PassPlan& plan, const Texts& texts) {
    PassDictionaries dictionaries = dictionaries_of(model, plan);
    std::vector<Encoded> found;
    InputReader(random_checkpoint(model), recipes, plan)
        .encode(texts, all, dictionaries, [&](Index text, std::vector<Encoded> codes) {
          EXPECT_EQ(text * std::ssize(all), std::ssize(found));
          std::ranges::move(codes, std::back_inserter(found));
        });
    return found;
  }

  std::vector<Splicer::Result> spliced(const Architecture& model, const PassPlan& plan, const Texts& texts) {
    PassDictionaries dictionaries = dictionaries_of(model, plan);
    std::vector<Splicer::Result> found;
    Splicer(random_checkpoint(model), recipes, plan)
        .measure(texts, dictionaries, [&](Index /*text*/, std::vector<Splicer::Result> results) {
          std::ranges::move(results, std::back_inserter(found));
        });
    return found;
  }

  static void expect_same(const Encoded& found, const Encoded& expected) {
    EXPECT_TRUE(found.codes == expected.codes);
    EXPECT_EQ(found.reconstruction.flatten(), expected.reconstruction.flatten());
    EXPECT_EQ(found.masked, expected.masked);
    EXPECT_EQ(found.high_norm_rows, expected.high_norm_rows);
  }

  /// Batches of 64 tokens or so.
  static Device with_small_batches(const Device& device) { return device.with({2'000'000}); }

  const std::vector<InputRecipe> recipes = four_recipes();
  const std::vector<Index> all{0, 1, 2, 3};
  std::atomic<Index> loads = 0;
};

TEST_F(InTurn, CodesOfEveryFamilyHaveTheSameBits) {
  for (const Architecture& model : all_architectures()) {
    const Ragged<TokenId> first = random_sequences(model, {250, 3});
    const Ragged<TokenId> none;
    const Ragged<TokenId> last = random_sequences(model, {70});
    const Texts texts{&first, &none, &last};
    for (const Device& whole : devices()) {
      const Device device = with_small_batches(whole);
      const std::vector<Encoded> expected = encoded(model, {device}, texts);
      ASSERT_EQ(expected.size(), 12);
      EXPECT_EQ(expected[9].codes.rows(), 70);
      for (const Turns turns : {Turns{0, false}, Turns{1000, true}}) {
        loads = 0;
        const std::vector<Encoded> found = encoded(model, {device, turns}, texts);
        ASSERT_EQ(found.size(), expected.size());
        for (std::size_t i = 0; i < found.size(); ++i) expect_same(found[i], expected[i]);
        // One group reads each dictionary once, whatever the texts and batches.
        EXPECT_EQ(loads == 4, turns.tokens > 0);
      }
    }
  }
}

TEST_F(InTurn, SplicedLossesHaveTheSameBits) {
  const Architecture model = all_architectures().front();
  const Ragged<TokenId> first = random_sequences(model, {250, 3});
  const Ragged<TokenId> last = random_sequences(model, {70});
  for (const Device& whole : devices()) {
    const Device device = with_small_batches(whole);
    const std::vector<Splicer::Result> expected = spliced(model, {device}, {&first, &last});
    const std::vector<Splicer::Result> found = spliced(model, {device, Turns{250, true}}, {&first, &last});
    ASSERT_EQ(found.size(), 8);
    for (std::size_t i = 0; i < found.size(); ++i) {
      expect_same(found[i].encoded, expected[i].encoded);
      EXPECT_EQ(found[i].loss.sums, expected[i].loss.sums);
      EXPECT_GT(found[i].loss.sums.back(), 0);
    }
  }
}

TEST_F(InTurn, AnAcceleratorHoldsNoMoreThanThePlanSays) {
  const Architecture model = all_architectures().front();
  const Ragged<TokenId> text = random_sequences(model, {1500});
  Index weights = Transformer::weight_bytes(model, model.layers(), accelerator());
  for (const PassMember& member : members_of(model, accelerator())) weights += member.held_bytes;
  for (const PassKind kind : {PassKind::reading, PassKind::splicing}) {
    const Device device = accelerator().with({weights});
    const PassPlan plan = plan_pass(model, members_of(model, device), device, kind);
    ASSERT_TRUE(plan.turns);
    EXPECT_LE(plan.peak_bytes, weights);
    const auto work = [&] {
      if (kind == PassKind::reading) encoded(model, plan, {&text});
      if (kind == PassKind::splicing) spliced(model, plan, {&text});
    };
    work();  // cuBLAS takes its workspace once
    const Index peak = peak_bytes(work);
    EXPECT_LE(peak, plan.peak_bytes);
    EXPECT_GT(peak, plan.peak_bytes / 2);
  }
}

}  // namespace
}  // namespace mechgraph
