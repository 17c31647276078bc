// The language model of Qwen 3.5 and 3.6, dense or with experts. Three blocks in four are gated DeltaNets.

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

DeltaNetSpec read_delta_net(const JsonFields& config) {
  // The convolution's nonlinearity is the MLP's.
  require_setting(config, "hidden_act", "silu");
  const DeltaNetSpec spec{.key_heads = read_size(config, "linear_num_key_heads", 16),
                          .value_heads = read_size(config, "linear_num_value_heads", 32),
                          .d_key = read_size(config, "linear_key_head_dim", 128),
                          .d_value = read_size(config, "linear_value_head_dim", 128),
                          .convolved_tokens = read_size(config, "linear_conv_kernel_dim", 4)};
  if (spec.value_heads % spec.key_heads != 0)
    config.wrong_value("linear_num_key_heads", "that must divide the heads of the values");
  return spec;
}

Architecture read_qwen3_5(const JsonFields& config) {
  AttentionSpec attention = read_grouped_heads(config, 256);
  // On text, the three axes of its rotation all count the position.
  attention.rotary = read_one_rope(config, attention.d_head, 10'000, 0.25);
  attention.qk_norm = AttentionSpec::QkNorm::each_head;
  attention.has_gate = true;
  const bool has_experts = config.get<std::string>("model_type").starts_with("qwen3_5_moe");
  BlockSpec block{attention,
                  read_gated_mlp(config, has_experts ? "shared_expert_intermediate_size" : "intermediate_size")};
  if (has_experts) block.experts = read_experts(config, "moe_intermediate_size");
  Architecture model = read_rms_model(config, block);
  const std::vector<bool> is_linear =
      read_layer_types(config, "linear_attention", all_but_every(read_size(config, "full_attention_interval", 4)));
  for (Index layer = 0; layer < model.layers(); ++layer) {
    if (is_linear[layer]) model.blocks[layer].mixer = read_delta_net(config);
  }
  return model;
}

void read_linear_attention(const TensorReader& block, const DeltaNetSpec& spec, BlockWeights& weights) {
  const TensorReader reader = block.within("linear_attn");
  const auto projection = [&](const char* module, Index outputs) {
    return reader.linear(module, reader.d_model(), outputs);
  };
  weights.delta_net = {
      .in = side_by_side({projection("in_proj_qkv", spec.channels()), projection("in_proj_z", spec.width()),
                          projection("in_proj_b", spec.value_heads), projection("in_proj_a", spec.value_heads)}),
      .convolution = reader.tensor("conv1d.weight", {spec.channels(), 1, spec.convolved_tokens}).squeeze(1).t(),
      .decay_rates = reader.tensor("A_log", {spec.value_heads}).exp(),
      .decay_bias = reader.tensor("dt_bias", {spec.value_heads}),
      // Unlike the family's other gains, this one is stored as it is.
      .gain = reader.tensor("norm.weight", {spec.d_value})};
  weights.mixer_out = reader.linear("out_proj", spec.width(), reader.d_model());
}

BlockWeights qwen3_5_block(const TensorReader& block, const BlockSpec& spec) {
  BlockWeights weights;
  read_block_norms(block, spec, weights);
  if (const AttentionSpec* attention = spec.attention()) {
    read_self_attention(block, *attention, weights);
  } else {
    read_linear_attention(block, std::get<DeltaNetSpec>(spec.mixer), weights);
  }
  weights.mlp = read_mlp(block.within(spec.experts ? "mlp.shared_expert" : "mlp"), spec.mlp.value());
  if (spec.experts) {
    weights.router = block.linear("mlp.gate", block.d_model(), spec.experts->count);
    weights.dense_gate = block.linear("mlp.shared_expert_gate", block.d_model(), 1);
  }
  return weights;
}

}  // namespace

ModelFamily qwen3_5_family() {
  return {.model_types = {"qwen3_5", "qwen3_5_text", "qwen3_5_moe", "qwen3_5_moe_text"},
          .read = read_qwen3_5,
          .block = qwen3_5_block,
          .expert = llama_expert,
          .style = {.gains_less_one = true}};
}

}  // namespace mechgraph
