#include "load/families/llama_names.hpp"

namespace mechgraph {

void read_block_norms(const TensorReader& block, const BlockSpec& spec, BlockWeights& weights) {
  if (spec.input_norms) {
    weights.mixer_norm = block.norm("input_layernorm");
    weights.mlp_norm = block.norm(spec.output_norms ? "pre_feedforward_layernorm" : "post_attention_layernorm");
  }
  if (spec.output_norms) {
    weights.mixer_out_norm = block.norm("post_attention_layernorm");
    weights.mlp_out_norm = block.norm("post_feedforward_layernorm");
  }
}

void read_self_attention(const TensorReader& block, const AttentionSpec& spec, BlockWeights& weights) {
  const TensorReader reader = block.within("self_attn");
  const auto projection = [&](const char* module, Index heads) {
    return reader.linear(module, reader.d_model(), heads * spec.d_head, spec.qkv_bias);
  };
  const auto norm = [&](const char* module, Index heads) {
    if (spec.qk_norm == AttentionSpec::QkNorm::none) return Affine();
    return reader.norm(module, (spec.qk_norm == AttentionSpec::QkNorm::all_heads ? heads : 1) * spec.d_head);
  };
  AttentionWeights& own = weights.attention;
  std::vector<Affine> qkv{projection("q_proj", spec.has_gate ? 2 * spec.heads : spec.heads)};
  if (spec.has_gate) {
    const std::vector<Affine> both = interleaved_in(qkv.front(), 2, spec.d_head);
    qkv.front() = both[0];
    own.gate = both[1];
  }
  own.query_norm = norm("q_norm", spec.heads);
  if (!spec.keys_from) {
    qkv.push_back(projection("k_proj", spec.kv_heads));
    qkv.push_back(spec.values_are_keys ? qkv.back() : projection("v_proj", spec.kv_heads));
    own.key_norm = norm("k_norm", spec.kv_heads);
  }
  own.qkv = side_by_side(qkv);
  if (spec.has_sinks) own.sinks = reader.tensor("sinks", {spec.heads});
  weights.mixer_out = reader.linear("o_proj", spec.width(), reader.d_model(), spec.out_bias);
}

MlpWeights read_mlp(const TensorReader& mlp, const MlpSpec& spec) {
  return {mlp.linear("gate_proj", mlp.d_model(), spec.d_mlp, spec.has_bias),
          mlp.linear("down_proj", spec.d_mlp, mlp.d_model(), spec.has_bias),
          mlp.linear("up_proj", mlp.d_model(), spec.d_mlp, spec.has_bias)};
}

BlockWeights llama_block(const TensorReader& block, const BlockSpec& spec) {
  BlockWeights weights;
  read_block_norms(block, spec, weights);
  read_self_attention(block, *spec.attention(), weights);
  if (spec.mlp) weights.mlp = read_mlp(block.within("mlp"), *spec.mlp);
  if (spec.experts && !spec.mlp) weights.router = block.linear("mlp.gate", block.d_model(), spec.experts->count);
  return weights;
}

MlpWeights read_expert(const TensorReader& experts, const ExpertsSpec& spec, Index number) {
  if (!experts.has("gate_up_proj")) return read_mlp(experts.within(std::to_string(number)), spec.each);
  const Index d_mlp = spec.each.d_mlp;
  const std::vector<Tensor> both =
      experts.rows("gate_up_proj", {spec.count, 2 * d_mlp, experts.d_model()}, {number})[0].t().chunk(2, 1);
  return {without_bias(both[0]),
          without_bias(experts.rows("down_proj", {spec.count, experts.d_model(), d_mlp}, {number})[0].t()),
          without_bias(both[1])};
}

MlpWeights llama_expert(const TensorReader& block, const ExpertsSpec& spec, Index number) {
  return read_expert(block.within("mlp.experts"), spec, number);
}

}  // namespace mechgraph
