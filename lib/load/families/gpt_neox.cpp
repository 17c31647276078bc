// GPT-NeoX, as in Pythia.

#include "load/families/config_keys.hpp"
#include "load/families/family.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_gpt_neox(const JsonFields& config) {
  AttentionSpec attention =
      equal_heads(config, read_size(config, "num_attention_heads"), read_size(config, "hidden_size"));
  attention.qkv_bias = attention.out_bias = config.get("attention_bias", true);
  attention.rotary = read_rope(config, rope_settings(config), attention.d_head,
                               {config.get("rotary_pct", 0.25), config.get("rotary_emb_base", 10'000.0)});
  const MlpSpec mlp{.d_mlp = read_size(config, "intermediate_size"),
                    .nonlinearity = read_nonlinearity(config, "hidden_act", "gelu"),
                    .has_bias = true};
  Architecture model =
      read_model(config, {.mixer = attention, .mlp = mlp, .parallel_mlp = config.get("use_parallel_residual", true)});
  model.norm_epsilon = config.get("layer_norm_eps", 1e-5);
  return model;
}

BlockWeights gpt_neox_block(const TensorReader& block, const BlockSpec& spec) {
  const AttentionSpec& attention = *spec.attention();
  const Index d_model = block.d_model();
  const Index d_mlp = spec.mlp.value().d_mlp;
  // Each head's queries, keys and values are stored together.
  const Affine by_head = block.linear("attention.query_key_value", d_model, 3 * d_model, attention.qkv_bias);
  return {.mixer_norm = block.norm("input_layernorm"),
          .attention = {side_by_side(interleaved_in(by_head, 3, attention.d_head))},
          .mixer_out = block.linear("attention.dense", d_model, d_model, attention.out_bias),
          .mlp_norm = block.norm("post_attention_layernorm"),
          .mlp = {block.linear("mlp.dense_h_to_4h", d_model, d_mlp, true),
                  block.linear("mlp.dense_4h_to_h", d_mlp, d_model, true)}};
}

}  // namespace

ModelFamily gpt_neox_family() {
  return {.model_types = {"gpt_neox"},
          .read = read_gpt_neox,
          .block = gpt_neox_block,
          .names = {.prefix = "gpt_neox.",
                    .token_embedding = "embed_in",
                    .final_norm = "final_layer_norm",
                    .unembedding = "embed_out"}};
}

}  // namespace mechgraph
