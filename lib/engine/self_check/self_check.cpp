#include "engine/self_check/self_check.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include "base/error.hpp"
#include "engine/dictionary/topk_learner.hpp"
#include "engine/edges/masked_model.hpp"
#include "engine/model/transformer.hpp"
#include "engine/self_check/random_model.hpp"

namespace mechgraph {
namespace {

constexpr Index checked_width = 128;

/// Every token goes to every expert, so that no rounding can change which.
Architecture checked_architecture(SmallModel kind) {
  Architecture model = small_architecture(kind, checked_width);
  // In bf16, those with RMS norms then take the fused norms and FlashAttention.
  model.is_stored_in_bf16 = true;
  for (BlockSpec& block : model.blocks) {
    if (block.experts) block.experts->count = block.experts->per_token;
    if (block.experts && block.experts->each.clamp) block.experts->each.clamp->limit = 7;
  }
  return model;
}

Tensor last_stream(SmallModel family, const Device& device) {
  const Architecture model = checked_architecture(family);
  Tensor found;
  const Tap tap{{1, Hook::Point::resid_post}, [&](const Tensor& stream) { found = stream.clone().cpu(); }};
  Transformer(random_checkpoint(model), model.layers(), device)
      .forward(random_sequences(model, {150, 1, 33, 40, 7}), {&tap, 1});
  return found;
}

Tensor first_gradient(SmallModel family, const Device& device) {
  const Architecture model = checked_architecture(family);
  const Hook last{1, Hook::Point::resid_post};
  const auto from_noise = [](const Tensor& gradient) {
    gradient.copy_(normal_tensor(gradient.sizes().vec(), Random(0, "gradient")));
  };
  Transformer transformer(random_checkpoint(model), model.layers(), device, Passes::both);
  Tape tape;
  transformer.forward(random_sequences(model, {40, 1, 33}), std::array{Tap{last, [](const Tensor& /*stream*/) {}}},
                      &tape);
  Tensor found;
  transformer.backward(
      tape, 2, std::array{Tap{last, from_noise}, Tap{{}, [&](const Tensor& gradient) { found = gradient.cpu(); }}});
  return found;
}

/// On a grid that bf16 holds exactly, so that no rounding can change which features win.
Tensor on_a_grid(const Shape& shape, std::string_view name) {
  return normal_tensor(shape, Random(0, name)).mul(4).round().div(8);
}

Tensor dense_codes(const DictionaryConfig& config, const Device& device) {
  const Tensor encoder = on_a_grid({config.d_in, config.d_sae}, "encoder");
  // Products are multiples of 1/64. The biases differ by less, and so break all ties.
  const Tensor bias = at::arange(config.d_sae, at::kFloat).add(1).div(64 * 1024).sub(4);
  const Dictionary dictionary(config, {encoder, bias, encoder.t().div(config.d_in), at::zeros({config.d_in})}, device);
  const Tensor inputs = on_a_grid({50, config.d_in}, "inputs").to(torch_device(device));
  const Encoded encoded = dictionary.start_encoding(inputs, {}, config.d_sae / 2)().value_or(Encoded());
  const Tensor dense = at::zeros({inputs.size(0) * config.d_sae + 1});
  for (Index row = 0; row < encoded.codes.rows(); ++row) {
    for (const auto [feature, value] : encoded.codes[row]) elements<float>(dense)[row * config.d_sae + feature] = value;
  }
  elements<float>(dense).back() = static_cast<float>(std::sqrt(encoded.reconstruction.squared_error));
  return dense;
}

Tensor training_step(const Device& device) {
  const Tensor inputs = normal_tensor({200, checked_width}, Random(0, "inputs")).to(torch_device(device));
  // With k as large as the dictionary, rounding cannot change which features are chosen.
  TopKLearner learner({checked_width, 96, 96}, inputs.mean(0), 0, device);
  learner.backward({inputs, inputs, inputs.size(0)});
  learner.step(1e-3);
  learner.backward({inputs, inputs, inputs.size(0)});
  const DictionaryWeights d = learner.gradients();
  return at::cat({d.encoder.flatten(), d.decoder.flatten(), d.encoder_bias, d.decoder_bias}).cpu();
}

Tensor edge_gradient(const Device& device) {
  MaskedModel model(random_checkpoint(small_architecture(SmallModel::gpt2, checked_width)), device);
  model.set_ablation(Ablation::interchange);
  const std::vector<Prompt> prompts{{{5, 9, 17, 3}, {5, 9, 44, 3}, {7}, {8}}, {{5, 9, 6}, {5, 10, 6}, {1}, {2}}};
  return to_tensor(
      model.gradient(prompts, Gates(model.graph().edges(), 0.5F), Circuit(model.graph(), true), Loss::kl).gates, {});
}

}  // namespace

std::vector<Comparison> compare_with_cpu(const Device& device) {
  const bool rounds = device.precision != Precision::fp32;
  std::vector<Comparison> all;
  const auto compare = [&](std::string work, double tolerance, const std::function<Tensor(const Device&)>& compute) {
    const Tensor expected = compute({});
    all.push_back({std::move(work), compute(device.with({})).sub(expected).norm().div(expected.norm()).item<double>(),
                   tolerance});
  };
  for (const auto& [name, family] : {std::pair{"GPT-2", SmallModel::gpt2},
                                     {"Llama", SmallModel::llama},
                                     {"Gemma", SmallModel::gemma2},
                                     {"OLMo", SmallModel::olmo},
                                     {"gpt-oss", SmallModel::gpt_oss},
                                     {"Qwen 3.5", SmallModel::qwen3_5}}) {
    compare(fmt::format("a small {}", name), rounds ? 3e-2 : 1e-4,
            [kind = family](const Device& on) { return last_stream(kind, on); });
    compare(fmt::format("the backward pass of a small {}", name), rounds ? 1e-1 : 1e-3,
            [kind = family](const Device& on) { return first_gradient(kind, on); });
  }
  for (const std::optional<Index> top_k : {std::optional<Index>(), {8}}) {
    const DictionaryConfig config{.d_in = checked_width, .d_sae = 1000, .top_k = top_k};
    compare(top_k ? "a TopK dictionary" : "a ReLU dictionary", 1e-4,
            [&](const Device& on) { return dense_codes(config, on); });
  }
  compare("a step of training", rounds ? 1e-1 : 1e-2, training_step);
  compare("the gradient of the edges", rounds ? 1e-1 : 1e-3, edge_gradient);
  return all;
}

void require_agreement_with_cpu(const Device& device) {
  for (const auto& [work, error, tolerance] : compare_with_cpu(device)) {
    if (error <= tolerance) continue;
    fail(
        "{} disagrees with the CPU on {}: the results differ by {:.2g} of their size, and rounding explains at most "
        "{:.2g}. "
        "Nothing was computed on it. Pass --device cpu, and please report this with the output of nvidia-smi and of "
        "`mechgraph --version`",
        device.torch_name, work, error, tolerance);
  }
}

}  // namespace mechgraph
