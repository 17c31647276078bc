#include "engine/model/weights.hpp"

#include <ATen/ops/cat.h>

#include "base/error.hpp"

namespace mechgraph {

using Family = Architecture::Family;

struct Checkpoint::Names {
  /// Files saved from the bare model, without its head, lack this.
  std::string prefix;
  std::string token_embedding, final_norm, unembedding;
  std::string blocks, attention_norm, attention_out, mlp_norm, mlp_in, mlp_out;
};

const Checkpoint::Names& Checkpoint::names() const {
  // clang-format off
  static const std::array<Names, 4> by_family{{
      {"transformer.", "wte", "ln_f", "lm_head",
       "h", "ln_1", "attn.c_proj", "ln_2", "c_fc", "c_proj"},
      {"gpt_neox.", "embed_in", "final_layer_norm", "embed_out",
       "layers", "input_layernorm", "attention.dense", "post_attention_layernorm", "dense_h_to_4h", "dense_4h_to_h"},
      {"model.", "embed_tokens", "norm", "lm_head",
       "layers", "input_layernorm", "self_attn.o_proj", "post_attention_layernorm", "gate_proj", "down_proj"},
      {"model.", "embed_tokens", "norm", "lm_head",
       "layers", "input_layernorm", "self_attn.o_proj", "pre_feedforward_layernorm", "gate_proj", "down_proj"}}};
  // clang-format on
  return by_family[static_cast<std::size_t>(architecture_.family)];
}

Checkpoint::Checkpoint(Source source, Architecture architecture)
    : source_(std::move(source)), architecture_(std::move(architecture)) {}

Tensor Checkpoint::load(const std::string& name, const Shape& shape) const {
  return source_(name, names().prefix + name, shape);
}

Tensor Checkpoint::token_embedding() const {
  return load(names().token_embedding + ".weight", {architecture_.vocabulary, architecture_.d_model});
}

Tensor Checkpoint::position_embedding() const {
  if (!architecture_.rotary_frequencies.empty()) return {};
  return load("wpe.weight", {architecture_.max_positions, architecture_.d_model});
}

Affine Checkpoint::norm(const std::string& name, Index width) const {
  const Tensor gain = load(name + ".weight", {width}).add_(architecture_.gains_less_one ? 1 : 0);
  return {gain, architecture_.rms_norm ? gain.new_zeros({width}) : load(name + ".bias", {width})};
}

Affine Checkpoint::linear(const std::string& name, Index in, Index out, bool has_bias) const {
  const Tensor weight =
      architecture_.family == Family::gpt2 ? load(name + ".weight", {in, out}) : load(name + ".weight", {out, in}).t();
  return {weight, has_bias ? load(name + ".bias", {out}) : weight.new_zeros({out})};
}

Affine Checkpoint::qkv(const std::string& block) const {
  const Architecture& model = architecture_;
  const auto part = [&](const char* name, Index heads) {
    return linear(block + name, model.d_model, heads * model.d_head, model.qkv_bias);
  };
  if (model.family == Family::gpt2) return part("attn.c_attn", model.qkv_heads());
  if (model.family == Family::gpt_neox) {
    // Its outputs are stored [heads, 3, d_head].
    const auto by_kind = [&](const Tensor& x) {
      return x.unflatten(-1, {model.heads, 3, -1}).transpose(-3, -2).flatten(-3);
    };
    const Affine joined = part("attention.query_key_value", model.qkv_heads());
    return {by_kind(joined.weight), by_kind(joined.bias)};
  }
  const Affine q = part("self_attn.q_proj", model.heads);
  const Affine k = part("self_attn.k_proj", model.kv_heads);
  const Affine v = part("self_attn.v_proj", model.kv_heads);
  return {at::cat({q.weight, k.weight, v.weight}, 1), at::cat({q.bias, k.bias, v.bias})};
}

MlpWeights Checkpoint::mlp(const std::string& prefix) const {
  const Architecture& model = architecture_;
  return {linear(prefix + names().mlp_in, model.d_model, model.d_mlp, model.mlp_bias),
          linear(prefix + names().mlp_out, model.d_mlp, model.d_model, model.mlp_bias),
          model.gated_mlp ? linear(prefix + "up_proj", model.d_model, model.d_mlp, model.mlp_bias) : Affine()};
}

std::string Checkpoint::name_of_block(Index layer) const {
  return fmt::format("{}.{}.", names().blocks, layer);
}

MlpWeights Checkpoint::expert(Index layer, Index number) const {
  return mlp(fmt::format("{}mlp.experts.{}.", name_of_block(layer), number));
}

Tensor Checkpoint::value_bias(Index layer, bool of_norm_too) const {
  const Architecture& model = architecture_;
  auto [weight, bias] = qkv(name_of_block(layer));
  if (of_norm_too)
    bias = bias.add(norm(name_of_block(layer) + names().attention_norm, model.d_model).bias.matmul(weight));
  return bias.view({-1, model.d_head})
      .slice(0, -model.kv_heads)
      .repeat_interleave(model.heads / model.kv_heads, 0)
      .flatten();
}

BlockWeights Checkpoint::block(Index layer) const {
  const std::string block = name_of_block(layer);
  const Architecture& model = architecture_;
  const Index d = model.d_model;
  BlockWeights weights{
      .attention_norm = norm(block + names().attention_norm, d),
      .qkv = qkv(block),
      .attention_out = linear(block + names().attention_out, model.heads * model.d_head, d, model.attention_out_bias),
      .mlp_norm = norm(block + names().mlp_norm, d)};
  if (model.experts > 0) {
    weights.router = linear(block + "mlp.gate", d, model.experts, false);
  } else {
    weights.mlp = mlp(block + "mlp.");
  }
  if (model.qk_norm) {
    weights.query_norm = norm(block + "self_attn.q_norm", model.d_head);
    weights.key_norm = norm(block + "self_attn.k_norm", model.d_head);
  }
  if (model.output_norms) {
    weights.attention_out_norm = norm(block + "post_attention_layernorm", d);
    weights.mlp_out_norm = norm(block + "post_feedforward_layernorm", d);
  }
  return weights;
}

Affine Checkpoint::final_norm() const {
  return norm(names().final_norm, architecture_.d_model);
}

Tensor Checkpoint::unembedding() const {
  if (architecture_.tied_unembedding) return token_embedding();
  return load(names().unembedding + ".weight", {architecture_.vocabulary, architecture_.d_model});
}

}  // namespace mechgraph
