#include <ATen/ops/ones.h>

#include "engine/generation/generate.hpp"
#include "engine/generation/steering.hpp"
#include "engine/model/jacobian.hpp"
#include "support/architectures.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_model.hpp"

namespace mechgraph {
namespace {

std::vector<Random> draws_for(Index sequences) {
  std::vector<Random> draws;
  draws.reserve(sequences);
  for (Index s = 0; s < sequences; ++s) draws.emplace_back(1, "test", s);
  return draws;
}

/// After the last token.
Tensor plain_logits(const PlainModel& plain, std::span<const TokenId> tokens, const PlainModel::Visit& visit) {
  return plain.logits(plain.final_state(plain.run(tokens, visit))).detach();
}

TEST(Generation, GreedyTextIsThatOfWholePassesWithTheSamePush) {
  for (const SmallModel kind : {SmallModel::gpt2, SmallModel::qwen3_5}) {
    const Architecture architecture = small_architecture(kind, 32);
    const Checkpoint checkpoint = random_checkpoint(architecture);
    // The first takes two steps to read.
    const Ragged<TokenId> prompts = random_sequences(architecture, {66, 1, 5});
    const Tensor push = normal_tensor({32}, Random(0, "push"));
    constexpr Hook pushed{0, Hook::Point::resid_post};
    const PlainModel plain(checkpoint);
    for (const Device& device : devices()) {
      WholeModel model(checkpoint, device);
      const Ragged<TokenId> written =
          generate(model, prompts, draws_for(3), {4, 0, architecture.vocabulary}, [&](const auto&, auto) {
            return std::vector<Tap>{{pushed, [&](const Tensor& x) { x.add_(push.to(x.device())); }}};
          });
      for (Index s = 0; s < 3; ++s) {
        std::vector<TokenId> text(prompts[s].begin(), prompts[s].end());
        for (const TokenId token : written[s]) {
          const Tensor logits =
              plain_logits(plain, text, [&](Hook hook, const Tensor& x) { return hook == pushed ? x.add(push) : x; });
          EXPECT_EQ(token, logits.argmax().item<TokenId>());
          text.push_back(token);
        }
        EXPECT_EQ(written.range(s).size(), 4);
      }
    }
  }
}

TEST(Generation, SamplesFollowTheTemperatureAndStopAtAnEnd) {
  const Architecture architecture = small_architecture(SmallModel::gpt2, 16, 1);
  const Checkpoint checkpoint = random_checkpoint(architecture);
  WholeModel model(checkpoint, {});
  constexpr Index count = 4000;
  const std::vector<TokenId> prompt{3};
  Ragged<TokenId> prompts;
  for (Index s = 0; s < count; ++s) prompts.push_back(prompt);
  const Ragged<TokenId> written = generate(model, prompts, draws_for(count), {2, 0.5, 6, {2}});
  std::vector<double> shares(6);
  for (Index s = 0; s < count; ++s) {
    shares.at(written[s].front()) += 1.0 / count;
    ASSERT_EQ(written.range(s).size(), written[s].front() == 2 ? 1 : 2);
  }
  const Tensor logits = plain_logits(PlainModel(checkpoint), prompt, [](Hook, const Tensor& x) { return x; });
  EXPECT_THAT(shares, testing::Pointwise(testing::DoubleNear(0.03),
                                         to_vector<double>(logits.slice(0, 0, 6).div(0.5).softmax(0))));
}

TEST(Generation, APushAddsClampsOrTakesARandomDirectionInTheModelsOwnScale) {
  const Architecture architecture = small_architecture(SmallModel::llama, 32);
  const Checkpoint checkpoint = random_checkpoint(architecture);
  const Ragged<TokenId> text = random_sequences(architecture, {5});
  const InputRecipe recipe{.hook = {0, Hook::Point::resid_post}};
  const DictionaryWeights weights{normal_tensor({32, 8}, Random(0, "encoder")), at::ones({8}),
                                  normal_tensor({8, 32}, Random(0, "decoder")), at::ones({32})};
  for (const Device& device : devices()) {
    for (const auto normalization :
         {DictionaryConfig::Normalization::none, DictionaryConfig::Normalization::constant_norm}) {
      const DictionaryConfig config{
          .d_in = 32, .d_sae = 8, .normalization = normalization, .subtract_decoder_bias = false};
      const Steering steering({checkpoint, recipe, device}, std::make_shared<const Dictionary>(config, weights, device),
                              {2, 5}, {3, 4}, device);
      Tensor before;
      Tensor after;
      Tensor read;
      std::vector<Tap> taps{{recipe.hook, [&](const Tensor& x) { before = x.clone().cpu(); }}};
      steering.add_reading(taps, {0, 1, 2, 3, 4}, read);
      steering.pushed({{2}, {0.5, true}, {2, false, Random(0, "control")}, {}})(taps, {1, 2, 3, 4}, {0, 1, 2, 3});
      taps.push_back({recipe.hook, [&](const Tensor& x) { after = x.clone().cpu(); }});
      Transformer(checkpoint, 1, device).forward(text, taps);

      const Tensor scale = normalization == DictionaryConfig::Normalization::none
                               ? at::ones({5, 1})
                               : before.norm(2, 1, true).div(std::sqrt(32));
      const Tensor own = to_tensor(std::vector<Index>{2, 5}, {});
      const Tensor codes = before.div(scale).mm(weights.encoder).add(1).relu().index_select(1, own);
      const Tensor units = to_tensor(std::vector<float>{3, 4}, {}).unsqueeze(0);
      const Tensor rows = weights.decoder.index_select(0, own);
      const Tensor change = after.sub(before).div(scale);
      EXPECT_LT(read.sub(codes).abs().max().item<double>(), 1e-3);
      EXPECT_EQ(change[0].abs().add(change[4].abs()).max().item<double>(), 0);
      EXPECT_LT(relative_error(change[1], units.mul(2).mm(rows)[0]), 1e-4);
      EXPECT_LT(relative_error(change[2], units.mul(0.5).sub(codes[2]).mm(rows)[0]), 1e-4);
      EXPECT_NEAR(change[3].norm().div(change[1].norm()).item<double>(), 1, 1e-4);
      EXPECT_GT(relative_error(change[3], change[1]), 1);
    }
  }
}

TEST(Generation, AJacobianIsTheMeanOfAutogradsGradients) {
  const std::vector<Hook> hooks{{0, Hook::Point::z}, {0, Hook::Point::resid_post}, {2, Hook::Point::resid_post}};
  for (const Architecture& architecture : all_architectures(3)) {
    SCOPED_TRACE(architecture.family);
    const Checkpoint checkpoint = random_checkpoint(architecture);
    const Ragged<TokenId> text = random_sequences(architecture, {21});
    std::map<Hook, Tensor> seen;
    const Tensor last = PlainModel(checkpoint).run(text[0], [&](Hook hook, const Tensor& x) {
      x.retain_grad();
      return seen[hook] = x;
    });
    last.slice(0, 16, 20).select(1, 7).sum().backward();
    Transformer model(checkpoint, 3, {}, Passes::both);
    // The second starts after blocks that may lend their keys.
    for (const std::vector<Hook>& some : {hooks, std::vector<Hook>{{2, Hook::Point::resid_pre}}}) {
      const auto [matrices, centres] = jacobians_of_text(model, text[0], some, {5, 8}, 2);
      const auto counted = [](const Tensor& rows) { return rows.detach().slice(0, 16, 20).mean(0); };
      for (std::size_t i = 0; i < some.size(); ++i) {
        EXPECT_LT(relative_error(matrices[i][2], counted(seen[some[i]].grad())), 1e-3) << some[i].name();
        EXPECT_LT(relative_error(centres[i], counted(seen[some[i]])), 1e-3) << some[i].name();
      }
      EXPECT_LT(relative_error(centres.back(), counted(last)), 1e-3);
    }
  }
}

}  // namespace
}  // namespace mechgraph
