#include "engine/effects/effects.hpp"

#include <ATen/ops/stack.h>

#include "attribution/dense_dictionary.hpp"
#include "engine/effects/feature_ablation.hpp"
#include "engine/effects/prompt_groups.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_model.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

/// A dictionary's nodes on one prompt.
struct Nodes {
  Tensor codes, error;
};

class Effects : public testing::TestWithParam<std::tuple<SmallModel, Ablation>> {
 protected:
  static Architecture model_of(SmallModel family) {
    Architecture model = small_architecture(family, 48);
    if (model.blocks.front().output_norms) model.logit_cap = 4;
    return model;
  }

  /// `change` gives what a dictionary's hook becomes, from the nodes that it finds there.
  Tensor metric(const Prompt& prompt, const std::vector<TokenId>& tokens,
                const std::function<Tensor(Index, const Nodes&, const Tensor&)>& change) const {
    std::map<Hook, Tensor> seen;
    const Tensor stream = plain.run(tokens, [&](Hook hook, Tensor x) {
      seen[hook] = x;
      for (Index i = 0; i < std::ssize(dictionaries); ++i) {
        if (dictionaries[i].recipe.predicted() != hook) continue;
        const Tensor codes = dictionaries[i].encode(seen.at(dictionaries[i].recipe.hook));
        x = change(i, {codes, dictionaries[i].error(codes, x)}, x);
      }
      return x;
    });
    return plain.logit(stream, prompt.good).sub(plain.logit(stream, prompt.bad));
  }

  Nodes nodes_of(Index dictionary, const std::vector<TokenId>& tokens) const {
    Nodes found;
    metric(paired_prompts[0], tokens, [&](Index i, const Nodes& nodes, const Tensor& x) {
      if (i == dictionary) found = nodes;
      return x;
    });
    return found;
  }

  Nodes replacement_of(Index dictionary, const Prompt& prompt) const {
    Nodes own = nodes_of(dictionary, prompt.corrupt);
    if (ablation == Ablation::interchange) return own;
    if (ablation == Ablation::zero) return {own.codes.mul(0), own.error.mul(0)};
    std::vector<Nodes> alike;
    for (const Prompt& other : paired_prompts) {
      if (other.tokens.size() == prompt.tokens.size()) alike.push_back(nodes_of(dictionary, other.corrupt));
    }
    return {at::stack(column(alike, &Nodes::codes)).mean(0), at::stack(column(alike, &Nodes::error)).mean(0)};
  }

  /// As Marks et al. do it: the nodes themselves move along the line. The error's effect comes last.
  Tensor plain_effects(Index dictionary, Index steps) const {
    Tensor sums = to_tensor(std::vector<float>(DenseDictionary::features + 1), {}).to(at::kDouble);
    for (const Prompt& prompt : paired_prompts) {
      const Nodes own = nodes_of(dictionary, prompt.tokens);
      const Nodes other = replacement_of(dictionary, prompt);
      for (Index step = 0; step < steps; ++step) {
        const Tensor codes = own.codes.lerp(other.codes, 1.0 * step / steps).requires_grad_();
        const Tensor error = own.error.lerp(other.error, 1.0 * step / steps).requires_grad_();
        metric(prompt, prompt.tokens, [&](Index i, const Nodes& /*nodes*/, const Tensor& x) {
          return i == dictionary
                     ? codes.mm(dictionaries[i].decoder()).add(dictionaries[i].weights.decoder_bias).add(error)
                     : x;
        }).backward();
        sums.add_(at::cat({own.codes.sub(other.codes).mul(codes.grad()).sum(0),
                           own.error.sub(other.error).mul(error.grad()).sum().view(1)}),
                  1.0 / steps);
      }
    }
    return sums;
  }

  double plain_ablated(const FeatureAblation& ablated) const {
    double sum = 0;
    for (const Prompt& prompt : paired_prompts) {
      sum += metric(prompt, prompt.tokens, [&](Index i, const Nodes& live, const Tensor& x) {
               if (!ablated.parts.contains(i)) return x;
               const AblatedPart& part = ablated.parts.at(i);
               const Nodes other = replacement_of(i, prompt);
               const Tensor mask =
                   to_tensor(std::vector<Index>(part.features.begin(), part.features.end()), {}).to(at::kDouble);
               return live.codes.lerp(other.codes, mask)
                   .mm(dictionaries[i].decoder())
                   .add(dictionaries[i].weights.decoder_bias)
                   .add(part.error ? other.error : live.error);
             }).item<double>();
    }
    return sum;
  }

  const Ablation ablation = std::get<1>(GetParam());
  const Architecture architecture = model_of(std::get<0>(GetParam()));
  const Checkpoint checkpoint = random_checkpoint(architecture);
  const PlainModel plain{checkpoint};
  /// Of the heads, the stream, an MLP as a transcoder, and the very end.
  const std::vector<DenseDictionary> dictionaries{
      {{{0, Point::z}}, architecture},
      {{.hook = {0, Point::mlp_in}, .output = Hook{0, Point::mlp_out}}, architecture},
      {{.hook = {1, Point::resid_pre}, .center = !architecture.rms_norm}, architecture},
      {{{1, Point::mlp_out}}, architecture}};
};

TEST_P(Effects, AreThoseOfAutogradOnTheNodes) {
  const EffectLayout layout(column(dictionaries, &DenseDictionary::config));
  for (const Index steps : {1, 3}) {
    std::vector<Tensor> expected(dictionaries.size());
    for (Index i = 0; i < std::ssize(dictionaries); ++i) expected[i] = plain_effects(i, steps);
    for (const Device& device : devices()) {
      PromptModel model(checkpoint, placed(dictionaries, checkpoint, device), device);
      std::vector<double> sums(layout.all.size());
      for (const Range batch : cut_prompts(paired_prompts, steps == 1 ? 100 : 4, ablation == Ablation::mean)) {
        BatchEffects effects(model, Prompts(paired_prompts).subspan(batch.begin, batch.size()), ablation);
        for (Index i = 0; i < std::ssize(dictionaries); ++i) effects.add(i, steps, layout, sums);
      }
      for (std::size_t i = 0; i < expected.size(); ++i) {
        const EffectLayout::OfDictionary& places = layout.dictionaries[i];
        std::vector<float> found(&sums[places.features.begin], &sums[places.features.end]);
        found.push_back(static_cast<float>(sums[places.error]));
        EXPECT_LT(relative_error(to_tensor(found, {}), expected[i]), 1e-4) << i << " in " << steps;
      }
    }
  }
}

TEST_P(Effects, AblationsAreThoseOfThePlainModel) {
  const auto every = [](Index step) {
    std::vector<bool> mask(DenseDictionary::features);
    for (Index feature = 0; feature < DenseDictionary::features; feature += step) mask[feature] = true;
    return mask;
  };
  const std::vector<FeatureAblation> ablations{
      {ablation},
      {ablation, {{3, {every(2)}}}},
      {ablation, {{0, {every(3), true}}, {1, {every(2)}}, {2, {every(5), true}}}}};
  for (const Device& device : devices()) {
    PromptModel model(checkpoint, placed(dictionaries, checkpoint, device), device);
    BatchAblations batch(model, paired_prompts);
    for (const FeatureAblation& each : ablations)
      EXPECT_NEAR(batch.measure(each), plain_ablated(each), 1e-4) << each.parts.size();
  }
}

INSTANTIATE_TEST_SUITE_P(, Effects,
                         testing::Values(std::tuple(SmallModel::gpt2, Ablation::interchange),
                                         std::tuple(SmallModel::gpt2, Ablation::zero),
                                         std::tuple(SmallModel::gpt_neox, Ablation::mean),
                                         std::tuple(SmallModel::gemma2, Ablation::interchange),
                                         std::tuple(SmallModel::olmo, Ablation::zero),
                                         std::tuple(SmallModel::gpt_oss, Ablation::interchange),
                                         std::tuple(SmallModel::qwen3_5, Ablation::interchange),
                                         std::tuple(SmallModel::gemma4_small, Ablation::interchange)));

TEST(PlacedDictionary, ReadsNoMaskedTokenAndNoOutlierThatItHasNotLearnt) {
  const Architecture model = small_architecture(SmallModel::gpt2, 48);
  const Tensor inputs = normal_tensor({9, 48}, Random(0, "inputs"));
  for (const Index row : {1, 3}) inputs[row].mul_(100);
  const TokenRows rows{{model.bos, 4, 7, 4, 5, 5, 5, 5, model.bos}, {0, 0, 1, 2, 3, 4, 5, 6, 7}};
  const auto unread = [&](bool prepends_bos, bool skips_outliers) {
    DenseDictionary dictionary({.context_size = 4, .prepend_bos = prepends_bos, .filter = {.masked_ids = {7}}}, model);
    dictionary.config.skips_outliers = skips_outliers;
    const EncodedBatch reading = dictionary.placed(random_checkpoint(model), {}).read(inputs, {}, rows);
    std::vector<Index> found;
    for (Index row = 0; row < reading.codes.rows(); ++row) {
      if (reading.codes[row].empty()) found.push_back(row);
    }
    return found;
  };
  EXPECT_THAT(unread(false, false), ElementsAre(0, 2));
  EXPECT_THAT(unread(true, false), ElementsAre(0, 1, 2));
  EXPECT_THAT(unread(false, true), ElementsAre(0, 1, 2, 3));
}

TEST(PlacedDictionary, CodesIncludeTheScaleOfANormalisation) {
  const Architecture model = small_architecture(SmallModel::gpt2, 48);
  DenseDictionary dense({}, model);
  dense.config.normalization = DictionaryConfig::Normalization::constant_norm;
  dense.weights.decoder_bias.zero_();
  const Tensor inputs = normal_tensor({2, 48}, Random(0, "inputs")).mul(5);
  const PlacedDictionary dictionary = dense.placed(random_checkpoint(model), {});
  const Tensor prediction = Dictionary(dense.config, dense.weights, {}).reconstruct(inputs).error.add(inputs);
  EXPECT_LT(relative_error(dictionary.decode(dictionary.read(inputs, {}, {{3, 4}, {0, 1}}).codes), prediction), 1e-4);
}

TEST(PromptGroups, DoNotDependOnTheBatches) {
  std::vector<Prompt> prompts(90, {{1, 2}});
  prompts.resize(93, {{1, 2, 3}});
  const std::vector<Range> batches = cut_prompts(prompts, 90, true);
  EXPECT_THAT(column(batches, &Range::end), ElementsAre(40, 80, 93));
  const std::vector<Index> slots = mean_slots(Prompts(prompts).subspan(80));
  EXPECT_THAT(std::vector(slots.begin() + 18, slots.begin() + 24), ElementsAre(0, 1, 2, 3, 4, 2));
}

}  // namespace
}  // namespace mechgraph
