// GPT-2.

#include "load/families/config_keys.hpp"
#include "load/families/family.hpp"

namespace mechgraph {
namespace {

Architecture read_gpt2(const JsonFields& config) {
  require_setting(config, "scale_attn_weights", true);
  require_setting(config, "scale_attn_by_inverse_layer_idx", false);
  require_setting(config, "add_cross_attention", false);
  const Index d_model = read_size(config, "n_embd");
  AttentionSpec attention = equal_heads(config, read_size(config, "n_head"), d_model);
  attention.qkv_bias = attention.out_bias = true;
  const MlpSpec mlp{.d_mlp = read_size(config, "n_inner", 4 * d_model),
                    .nonlinearity = read_nonlinearity(config, "activation_function", "gelu_new"),
                    .has_bias = true};
  return {.d_model = d_model,
          .max_positions = read_size(config, "n_positions"),
          .norm_epsilon = config.get("layer_norm_epsilon", 1e-5),
          .learned_positions = true,
          .tied_unembedding = config.get("tie_word_embeddings", true),
          .blocks = std::vector(config.integer("n_layer", 1, max_layers), BlockSpec{attention, mlp})};
}

BlockWeights gpt2_block(const TensorReader& block, const BlockSpec& spec) {
  const Index d_model = block.d_model();
  const Index d_mlp = spec.mlp.value().d_mlp;
  return {.mixer_norm = block.norm("ln_1"),
          .attention = {block.linear("attn.c_attn", d_model, 3 * d_model, true)},
          .mixer_out = block.linear("attn.c_proj", d_model, d_model, true),
          .mlp_norm = block.norm("ln_2"),
          .mlp = {block.linear("mlp.c_fc", d_model, d_mlp, true), block.linear("mlp.c_proj", d_mlp, d_model, true)}};
}

}  // namespace

ModelFamily gpt2_family() {
  return {.model_types = {"gpt2"},
          .read = read_gpt2,
          .block = gpt2_block,
          .names = {.prefix = "transformer.",
                    .token_embedding = "wte",
                    .position_embedding = "wpe",
                    .blocks = "h",
                    .final_norm = "ln_f"},
          .style = {.is_conv1d = true}};
}

}  // namespace mechgraph
