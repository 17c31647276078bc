#include "model/weights.hpp"

#include <fmt/format.h>

namespace mechgraph {

struct Checkpoint::Names {
  /// Files saved from the bare model, without its head, lack this.
  std::string prefix;
  std::string token_embedding, position_embedding, final_norm, unembedding;
  std::string blocks, attention_norm, qkv, attention_out, mlp_norm, mlp_in, mlp_out;
  /// Linear layers are stored [out, in].
  bool transposed;
  /// The outputs of qkv are stored [heads, 3, d_head].
  bool qkv_by_head;
};

const Checkpoint::Names& Checkpoint::names() const {
  static const Names gpt2{"transformer.", "wte",         "wpe",  "ln_f",     "lm_head",    "h",   "ln_1",
                          "attn.c_attn",  "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj", false, false};
  static const Names gpt_neox{"gpt_neox.",
                              "embed_in",
                              "",
                              "final_layer_norm",
                              "embed_out",
                              "layers",
                              "input_layernorm",
                              "attention.query_key_value",
                              "attention.dense",
                              "post_attention_layernorm",
                              "mlp.dense_h_to_4h",
                              "mlp.dense_4h_to_h",
                              true,
                              true};
  return architecture_.family == Architecture::Family::gpt2 ? gpt2 : gpt_neox;
}

Checkpoint::Checkpoint(const Path& safetensors, const Architecture& architecture)
    : file_(safetensors), architecture_(architecture) {
  if (file_.has(names().prefix + names().token_embedding + ".weight")) prefix_ = names().prefix;
}

Tensor Checkpoint::token_embedding() const {
  return load_tensor(file_, prefix_ + names().token_embedding + ".weight",
                     {architecture_.vocabulary, architecture_.d_model});
}

Tensor Checkpoint::position_embedding() const {
  if (architecture_.rotary_dimensions > 0) return {};
  return load_tensor(file_, prefix_ + names().position_embedding + ".weight",
                     {architecture_.max_positions, architecture_.d_model});
}

Affine Checkpoint::norm(const std::string& name) const {
  return {load_tensor(file_, prefix_ + name + ".weight", {architecture_.d_model}),
          load_tensor(file_, prefix_ + name + ".bias", {architecture_.d_model})};
}

Affine Checkpoint::linear(const std::string& name, Index in, Index out) const {
  const std::string weight = prefix_ + name + ".weight";
  return {names().transposed ? load_tensor(file_, weight, {out, in}).t() : load_tensor(file_, weight, {in, out}),
          load_tensor(file_, prefix_ + name + ".bias", {out})};
}

BlockWeights Checkpoint::block(Index layer) const {
  const std::string block = fmt::format("{}.{}.", names().blocks, layer);
  const Index d = architecture_.d_model;
  BlockWeights weights{.attention_norm = norm(block + names().attention_norm),
                       .qkv = linear(block + names().qkv, d, 3 * d),
                       .attention_out = linear(block + names().attention_out, d, d),
                       .mlp_norm = norm(block + names().mlp_norm),
                       .mlp_in = linear(block + names().mlp_in, d, architecture_.d_mlp),
                       .mlp_out = linear(block + names().mlp_out, architecture_.d_mlp, d)};
  if (names().qkv_by_head) {
    for (Tensor* tensor : {&weights.qkv.weight, &weights.qkv.bias}) {
      *tensor = tensor->unflatten(-1, {architecture_.heads, 3, -1}).transpose(-3, -2).flatten(-3);
    }
  }
  return weights;
}

Affine Checkpoint::final_norm() const {
  return norm(names().final_norm);
}

Tensor Checkpoint::unembedding() const {
  if (architecture_.tied_unembedding) return token_embedding();
  return load_tensor(file_, names().unembedding + ".weight", {architecture_.vocabulary, architecture_.d_model});
}

}  // namespace mechgraph
