#include "model/transformer.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

Epilogue epilogue_of(Architecture::Activation activation) {
  if (activation == Architecture::Activation::silu) return Epilogue::silu;
  return activation == Architecture::Activation::gelu_tanh ? Epilogue::gelu_tanh : Epilogue::gelu_erf;
}

}  // namespace

Transformer::Transformer(const Checkpoint& checkpoint, const Hook& hook, const Device& device)
    : architecture_(checkpoint.architecture()),
      hook_(hook),
      device_(device),
      embedding_(checkpoint, device),
      residual_(device, at::kFloat),
      normed_(device, operand_type(device)),
      qkv_(device, at::kFloat),
      heads_(device, operand_type(device)),
      hidden_(device, operand_type(device)),
      up_(device, operand_type(device)) {
  const auto norm = [&](const Affine& weights) { return Norm(weights, architecture_, device); };
  const auto linear = [&](const Affine& weights) { return Linear(weights.weight, weights.bias, device); };
  for (Index layer = 0; layer < hook.blocks_needed(); ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    blocks_.push_back({norm(block.attention_norm),
                       linear(block.qkv),
                       norm(block.query_norm),
                       norm(block.key_norm),
                       {linear(block.attention_out), norm(block.attention_out_norm)},
                       norm(block.mlp_norm),
                       linear(block.mlp_in),
                       architecture_.gated_mlp ? std::optional(linear(block.mlp_up)) : std::nullopt,
                       {linear(block.mlp_out), norm(block.mlp_out_norm)}});
  }
}

Tensor Transformer::run(const Ragged<TokenId>& sequences) {
  const Tensor positions = positions_of(sequences, device_);
  const PackedAttention attention(architecture_, sequences.offsets, device_);
  const Rotary rotary(architecture_, positions);
  Tensor residual = residual_.view({sequences.total(), architecture_.d_model});
  embedding_.apply(sequences.values, positions, residual);

  for (Index layer = 0; layer < std::ssize(blocks_); ++layer) {
    const Block& block = blocks_[layer];
    const Point wanted = layer == hook_.layer ? hook_.point : Point::resid_post;
    const bool wants_attention = wanted == Point::attn_out || wanted == Point::attn_unnormed;
    Tensor hidden;
    if (architecture_.parallel_mlp) hidden = expand(block, residual);
    write(block.attention_out, attend(block, residual, attention, rotary), wants_attention, residual);
    if (wants_attention || wanted == Point::resid_mid) break;
    if (!architecture_.parallel_mlp) hidden = expand(block, residual);
    write(block.mlp_out, hidden, wanted != Point::resid_post, residual);
  }
  return residual;
}

Tensor Transformer::attend(const Block& block, const Tensor& residual, const PackedAttention& attention,
                           const Rotary& rotary) {
  const Architecture& model = architecture_;
  const Index tokens = residual.size(0);
  const Tensor qkv = qkv_.view({tokens, model.qkv_heads(), model.d_head});
  const Tensor heads = heads_.view({tokens, model.heads, model.d_head});
  block.qkv.apply(normed_.view(residual.sizes()).copy_(block.attention_norm(residual)), qkv.flatten(1));
  if (model.qk_norm) {
    const Tensor queries = qkv.narrow(1, 0, model.heads);
    const Tensor keys = qkv.narrow(1, model.heads, model.kv_heads);
    queries.copy_(block.query_norm(queries));
    keys.copy_(block.key_norm(keys));
  }
  rotary.rotate(qkv.narrow(1, 0, model.heads + model.kv_heads));
  attention.apply(qkv, heads);
  return heads.flatten(1);
}

Tensor Transformer::expand(const Block& block, const Tensor& residual) {
  const Tensor normed = normed_.view(residual.sizes()).copy_(block.mlp_norm(residual));
  Tensor hidden = hidden_.view({residual.size(0), architecture_.d_mlp});
  block.mlp_in.apply(normed, hidden, epilogue_of(architecture_.activation));
  if (block.mlp_up) {
    const Tensor up = up_.view(hidden.sizes());
    block.mlp_up->apply(normed, up);
    hidden.mul_(up);
  }
  return hidden;
}

void Transformer::write(const Output& output, const Tensor& x, bool alone, const Tensor& residual) const {
  if (!architecture_.output_norms || (alone && hook_.point > Point::resid_post)) {
    output.projection.apply(x, residual, alone ? Epilogue::none : Epilogue::add_to_output);
    return;
  }
  const Tensor projected = residual.new_empty(residual.sizes());
  output.projection.apply(x, projected);
  (alone ? residual.zero_() : residual).add_(output.norm(projected));
}

}  // namespace mechgraph
