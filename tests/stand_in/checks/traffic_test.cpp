#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include "engine/dictionary/input_reader.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/files.hpp"
#include "support/traffic.hpp"

namespace mechgraph {
namespace {

/// Also where there is a real GPU.
Device counted_device(Precision precision = Precision::fp32) {
  stand_in::install(Index{1} << 32);
  return accelerator(precision);
}

TEST(Traffic, ABlockOfLlamaMovesLittleOutsideItsProducts) {
  // All of it grows with the widths, so an eighth of Llama-3-8B may move an eighth of 0.4 MB.
  const BlockTraffic block = block_traffic(llama_3_8b(2, 8), counted_device(Precision::bf16));
  EXPECT_LE(block.bytes_per_token, 50'000);
  EXPECT_GT(block.bytes_per_token, 25'000);
  EXPECT_LE(block.launches, 20);
}

/// The codes of some texts, and how often the host waited while it had batches left to send.
struct Collected {
  std::vector<SparseCodes> codes;
  Index waits;
};

Collected collect(SmallModel kind, std::optional<Index> top_k, double bias, const Device& device) {
  Architecture model = small_architecture(kind, 32);
  model.is_stored_in_bf16 = true;
  const Tensor weight = normal_tensor({32, 1000}, Random(0, "encoder")).div(8);
  const Dictionary dictionary({.d_in = 32, .d_sae = 1000, .top_k = top_k},
                              {weight, at::full({1000}, bias), weight.t(), at::zeros({32})}, device);
  PassDictionaries dictionaries({&dictionary, 1});
  InputReader reader(random_checkpoint(model), {{{1, Hook::Point::resid_post}, 16, true}}, {device});
  const std::array texts{random_sequences(model, {40, 3, 17}), Ragged<TokenId>(), random_sequences(model, {1}),
                         random_sequences(model, {90, 15})};
  Collected found{.waits = -stand_in::traffic().waits};
  reader.encode({texts.data(), &texts[1], &texts[2], &texts[3]}, std::array<Index, 1>{0}, dictionaries,
                [&](Index text, const std::vector<Encoded>& all) {
                  EXPECT_EQ(text, std::ssize(found.codes));
                  found.codes.push_back(all.front().codes);
                });
  found.waits += stand_in::traffic().waits;
  return found;
}

TEST(Traffic, CollectionNeverWaitsForTheDeviceToRunDry) {
  for (const SmallModel kind : {SmallModel::gpt2, SmallModel::llama, SmallModel::gemma2}) {
    for (const std::optional<Index> top_k : {std::optional<Index>(), {8}}) {
      for (const Precision precision : {Precision::tf32, Precision::bf16})
        EXPECT_EQ(collect(kind, top_k, -3, counted_device(precision)).waits, 0) << static_cast<int>(kind);
    }
  }
}

TEST(Traffic, CodesThatOutgrowTheirRoomAreMadeAgainWhole) {
  // With a bias of 0, half of the features fire.
  for (const double bias : {-3.0, 0.0}) {
    const Collected expected = collect(SmallModel::gpt2, {}, bias, {});
    const Collected found = collect(SmallModel::gpt2, {}, bias, counted_device());
    EXPECT_EQ(found.waits > 0, bias == 0);
    ASSERT_EQ(found.codes.size(), 4);
    for (std::size_t text = 0; text < 4; ++text) {
      EXPECT_EQ(found.codes[text].offsets, expected.codes[text].offsets);
      EXPECT_EQ(column(found.codes[text].values, &Activation::feature),
                column(expected.codes[text].values, &Activation::feature));
    }
    EXPECT_GT(found.codes.back().total(), 50);
  }
}

}  // namespace
}  // namespace mechgraph
