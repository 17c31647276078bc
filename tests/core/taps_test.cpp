#include <ATen/ops/zeros.h>

#include "engine/dictionary/input_reader.hpp"
#include "support/architectures.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

std::vector<Hook> hooks_of(const Architecture& model) {
  std::vector<Point> points{Point::resid_post, Point::attn_out,   Point::mlp_out, Point::resid_pre,
                            Point::z,          Point::mlp_stream, Point::mlp_in};
  const BlockSpec& block = model.blocks.front();
  if (block.input_norms) points.push_back(Point::mlp_normalized);
  if (block.layer_embedding) points.push_back(Point::layer_embedding_out);
  if (!block.parallel_mlp) points.push_back(Point::resid_mid);
  if (block.output_norms) points.insert(points.end(), {Point::attn_unnormed, Point::mlp_unnormed});
  std::vector<Hook> hooks;
  for (const Index layer : {1, 0}) {
    for (const Point point : points) hooks.push_back({layer, point});
  }
  return hooks;
}

std::vector<Tensor> tapped(Transformer& model, const Ragged<TokenId>& sequences, const std::vector<Hook>& hooks) {
  std::vector<Tensor> found(hooks.size());
  std::vector<Tap> taps(hooks.size());
  for (std::size_t i = 0; i < hooks.size(); ++i)
    taps[i] = {hooks[i], [&found, i](const Tensor& x) { found[i] = x.clone().cpu(); }};
  model.forward(sequences, taps);
  return found;
}

TEST(Taps, EachSeesAmongAllOthersTheBitsThatItSeesAlone) {
  for (const Architecture& architecture : all_architectures()) {
    const Ragged<TokenId> sequences = random_sequences(architecture, {9, 1, 40});
    const std::vector<Hook> hooks = hooks_of(architecture);
    Transformer reference(random_checkpoint(architecture), 2, {});
    const std::vector<Tensor> expected = tapped(reference, sequences, hooks);
    for (const Device& device : devices()) {
      Transformer model(random_checkpoint(architecture), 2, device);
      const std::vector<Tensor> together = tapped(model, sequences, hooks);
      for (std::size_t i = 0; i < hooks.size(); ++i) {
        EXPECT_TRUE(tapped(model, sequences, {hooks[i]})[0].equal(together[i])) << hooks[i].name();
        EXPECT_LT(relative_error(together[i], expected[i]), 1e-4) << hooks[i].name();
      }
    }
  }
}

TEST(Taps, TheModelGoesOnWithWhatOneWrites) {
  const Architecture architecture = small_architecture(SmallModel::gpt2, 80);
  Transformer model(random_checkpoint(architecture), 1, {});
  Tensor middle;
  Tensor end;
  const std::vector<Tap> taps{{{0, Point::resid_mid}, [&](const Tensor& x) { middle = x.clone(); }},
                              {{0, Point::mlp_out}, [](const Tensor& x) { x.fill_(2); }},
                              {{1, Point::resid_pre}, [&](const Tensor& x) { end = x.clone(); }}};
  model.forward(random_sequences(architecture, {5}), taps);
  EXPECT_TRUE(end.equal(middle.add(2)));
  EXPECT_THROW(tapped(model, random_sequences(architecture, {5}), {{1, Point::attn_out}}), std::runtime_error);
}

TEST(Taps, WhatIsWrittenIntoTheMlpsInputReachesOnlyTheMlp) {
  for (const SmallModel family : {SmallModel::gpt2, SmallModel::gpt_neox, SmallModel::llama}) {
    const Architecture architecture = small_architecture(family, 80);
    const Checkpoint checkpoint = random_checkpoint(architecture);
    Transformer model(checkpoint, 1, {});
    const auto end_after = [&](Point point, const Tensor& written) {
      Tensor end;
      const std::vector<Tap> taps{{{0, point}, [&](const Tensor& x) { x.copy_(written); }},
                                  {{0, Point::resid_post}, [&](const Tensor& x) { end = x.clone(); }}};
      model.forward(random_sequences(architecture, {5}), taps);
      return end;
    };
    // The norm of a stream of zeros is its bias.
    const Tensor expected = end_after(Point::mlp_in, checkpoint.block(0).mlp_norm.bias);
    for (const Point point : {Point::mlp_stream, Point::mlp_normalized})
      EXPECT_LT(relative_error(end_after(point, at::zeros({80})), expected), 1e-5);
  }
}

TEST(InputReader, ADictionaryHasTheSameCodesAloneAndAmongOthers) {
  const Architecture architecture = small_architecture(SmallModel::gpt2, 80);
  const Ragged<TokenId> documents = random_sequences(architecture, {2500, 3, 70});
  const std::vector<InputRecipe> recipes{{{1, Point::mlp_out}, 32, true, true},
                                         {{0, Point::attn_out}, 32, true, false, {{.start = 3}, {7}}},
                                         {{0, Point::resid_post}, 32},
                                         {{0, Point::resid_post}, 32}};
  std::vector<Dictionary> dictionaries;
  for (Index i = 0; i < 4; ++i) {
    const Tensor weight = normal_tensor({80, 200}, Random(i, "weight"));
    dictionaries.emplace_back(DictionaryConfig{.d_in = 80, .d_sae = 200, .top_k = 3 + i},
                              DictionaryWeights{weight, at::zeros({200}), weight.t(), at::zeros({80})}, Device{});
  }
  const std::vector<Index> members{3, 1, 0, 2};
  const std::vector<Encoded> together =
      InputReader(random_checkpoint(architecture), recipes, {}).encode(documents, members, dictionaries);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Encoded alone = InputReader(random_checkpoint(architecture), {recipes[members[i]]}, {})
                              .encode(documents, std::array<Index, 1>{0}, {&dictionaries[members[i]], 1})[0];
    EXPECT_EQ(alone.codes.rows(), documents.total());
    EXPECT_TRUE(together[i].codes == alone.codes) << i;
    EXPECT_EQ(together[i].reconstruction.flatten(), alone.reconstruction.flatten());
    EXPECT_EQ(together[i].masked > 0, members[i] == 1);
  }
}

}  // namespace
}  // namespace mechgraph
