// gpt-oss, whose experts may be stored in MXFP4.

#include <ATen/ops/stack.h>

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_gpt_oss(const JsonFields& config) {
  AttentionSpec attention = read_grouped_heads(config, 64);
  attention.qkv_bias = attention.out_bias = config.get("attention_bias", true);
  attention.has_sinks = true;
  if (rope_settings(config).json().empty()) bad_input("{} has no rope_parameters", config.where());
  attention.rotary = read_one_rope(config, attention.d_head, 150'000);
  ExpertsSpec experts = read_experts(config, "intermediate_size");
  experts.each.has_bias = true;
  experts.each.clamp = {config.get("swiglu_limit", 7.0), config.get("swiglu_alpha", 1.702)};
  Architecture model = read_rms_model(config, {.mixer = attention, .experts = experts}, 1e-5);
  read_windows(model, config, 128, all_but_every(2));
  return model;
}

BlockWeights gpt_oss_block(const TensorReader& block, const BlockSpec& spec) {
  BlockWeights weights;
  read_block_norms(block, spec, weights);
  read_self_attention(block, *spec.attention(), weights);
  weights.router = block.linear("mlp.router", block.d_model(), spec.experts.value().count, true);
  return weights;
}

/// MXFP4 keeps runs of 32 numbers in 16 bytes, the low half of a byte first, and one exponent for each run. From
/// [rows, runs, 16] and [rows, runs] to [rows, 32 runs].
Tensor from_mxfp4(const Tensor& bytes, const Tensor& exponents) {
  const Tensor values =
      to_tensor(std::vector<float>{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6}, {});
  const Tensor pairs = at::stack({values.repeat({16}), values.repeat_interleave(16, 0)}, 1);
  return pairs.index_select(0, bytes.flatten().to(at::kInt))
      .view({bytes.size(0), -1, 32})
      .mul_(exponents.sub(127).exp2_().unsqueeze(2))
      .flatten(1);
}

MlpWeights gpt_oss_expert(const TensorReader& block, const ExpertsSpec& spec, Index number) {
  const TensorReader experts = block.within("mlp.experts");
  const auto linear = [&](const std::string& name, Index in, Index out) {
    const auto own = [&](const std::string& suffix, Shape shape) {
      shape.insert(shape.begin(), spec.count);
      return experts.rows(name + suffix, shape, {number})[0];
    };
    if (!experts.has(name + "_blocks")) return Affine{own("", {in, out}), own("_bias", {out})};
    if (in % 32 != 0)
      bad_input("weights in MXFP4 need widths that are multiples of 32, but an expert has {} inputs", in);
    return Affine{from_mxfp4(own("_blocks", {out, in / 32, 16}), own("_scales", {out, in / 32})).t(),
                  own("_bias", {out})};
  };
  const std::vector<Affine> both = interleaved_in(linear("gate_up_proj", block.d_model(), 2 * spec.each.d_mlp), 2, 1);
  return {both[0], linear("down_proj", spec.each.d_mlp, block.d_model()), both[1]};
}

}  // namespace

ModelFamily gpt_oss_family() {
  return {.model_types = {"gpt_oss"},
          .read = read_gpt_oss,
          .block = gpt_oss_block,
          .expert = gpt_oss_expert,
          .quantization = "mxfp4"};
}

}  // namespace mechgraph
