#include "model/transformer.hpp"

namespace mechgraph {

Transformer::Transformer(const Checkpoint& checkpoint, const Hook& hook, const Device& device)
    : architecture_(checkpoint.architecture()),
      hook_(hook),
      device_(device),
      embedding_(checkpoint, device),
      residual_(device, at::kFloat),
      normed_(device, operand_type(device)),
      qkv_(device, at::kFloat),
      heads_(device, operand_type(device)),
      hidden_(device, operand_type(device)) {
  const auto norm = [&](const Affine& weights) { return LayerNorm(weights, architecture_.norm_epsilon, device); };
  const auto linear = [&](const Affine& weights) { return Linear(weights.weight, weights.bias, device); };
  for (Index layer = 0; layer < hook.blocks_needed(); ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    blocks_.push_back({norm(block.attention_norm), linear(block.qkv), linear(block.attention_out), norm(block.mlp_norm),
                       linear(block.mlp_in), linear(block.mlp_out)});
  }
}

Tensor Transformer::run(const Ragged<TokenId>& sequences) {
  const Tensor positions = positions_of(sequences, device_);
  const PackedAttention attention(sequences.offsets, device_);
  const Rotary rotary(architecture_, positions);
  Tensor residual = residual_.view({sequences.total(), architecture_.d_model});
  embedding_.apply(sequences.values, positions, residual);

  for (Index layer = 0; layer < std::ssize(blocks_); ++layer) {
    const Block& block = blocks_[layer];
    const auto is_hook = [&](Hook::Point point) { return layer == hook_.layer && point == hook_.point; };
    // A hook on a sublayer's output wants that alone, so there it replaces the stream.
    const auto write_to = [&](Hook::Point point) { return is_hook(point) ? Epilogue::none : Epilogue::add_to_output; };

    Tensor hidden;
    if (architecture_.parallel_mlp) hidden = expand(block, residual);
    block.attention_out.apply(attend(block, residual, attention, rotary), residual, write_to(Hook::Point::attn_out));
    if (is_hook(Hook::Point::attn_out) || is_hook(Hook::Point::resid_mid)) break;
    if (!architecture_.parallel_mlp) hidden = expand(block, residual);
    block.mlp_out.apply(hidden, residual, write_to(Hook::Point::mlp_out));
  }
  return residual;
}

Tensor Transformer::attend(const Block& block, const Tensor& residual, const PackedAttention& attention,
                           const Rotary& rotary) {
  const Index tokens = residual.size(0);
  const Tensor normed = normed_.view(residual.sizes());
  const Tensor qkv = qkv_.view({tokens, 3, architecture_.heads, architecture_.d_head()});
  const Tensor heads = heads_.view({tokens, architecture_.heads, architecture_.d_head()});
  block.attention_norm.apply(residual, normed);
  block.qkv.apply(normed, qkv.flatten(1));
  rotary.rotate(qkv.narrow(1, 0, 2).flatten(1, 2));
  attention.apply(qkv, heads);
  return heads.flatten(1);
}

Tensor Transformer::expand(const Block& block, const Tensor& residual) {
  const Tensor normed = normed_.view(residual.sizes());
  Tensor hidden = hidden_.view({residual.size(0), architecture_.d_mlp});
  block.mlp_norm.apply(residual, normed);
  block.mlp_in.apply(normed, hidden, architecture_.tanh_gelu ? Epilogue::gelu_tanh : Epilogue::gelu_erf);
  return hidden;
}

}  // namespace mechgraph
