// Phi-3, and the Phi-3.5 and Phi-4 that share its layout: a Llama whose projections are stored together.

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_phi3(const JsonFields& config) {
  AttentionSpec attention = read_grouped_heads(config);
  attention.qkv_bias = attention.out_bias = false;
  attention.rotary = read_one_rope(config, attention.d_head, 10'000, 1);
  Architecture model = read_rms_model(config, {attention, read_gated_mlp(config)}, 1e-5);
  read_windows(model, config, {}, [](Index /*layer*/) { return true; });
  return model;
}

BlockWeights phi3_block(const TensorReader& block, const BlockSpec& spec) {
  const AttentionSpec& attention = *spec.attention();
  const Index d_model = block.d_model();
  const Index d_mlp = spec.mlp.value().d_mlp;
  const std::vector<Tensor> both = block.linear("mlp.gate_up_proj", d_model, 2 * d_mlp).weight.chunk(2, 1);
  BlockWeights weights{
      .attention = {block.linear("self_attn.qkv_proj", d_model, attention.qkv_heads() * attention.d_head)},
      .mixer_out = block.linear("self_attn.o_proj", attention.width(), d_model),
      .mlp = {without_bias(both[0]), block.linear("mlp.down_proj", d_mlp, d_model), without_bias(both[1])}};
  read_block_norms(block, spec, weights);
  return weights;
}

}  // namespace

ModelFamily phi3_family() {
  return {.model_types = {"phi3"}, .read = read_phi3, .block = phi3_block, .may_name_own_code = true};
}

}  // namespace mechgraph
