#include "model/transformer.hpp"

#include "base/error.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

Epilogue epilogue_of(Architecture::Activation activation) {
  if (activation == Architecture::Activation::silu) return Epilogue::silu;
  return activation == Architecture::Activation::gelu_tanh ? Epilogue::gelu_tanh : Epilogue::gelu_erf;
}

}  // namespace

/// Those of one pass.
class Transformer::Taps {
 public:
  explicit Taps(std::span<const Tap> taps) : taps_(taps), left_(std::ssize(taps)) {}

  void visit(Hook hook, const Tensor& activations) {
    for (const Tap& tap : taps_) {
      if (tap.hook != hook) continue;
      tap.visit(activations);
      --left_;
    }
  }
  bool are_done() const { return left_ == 0; }

 private:
  std::span<const Tap> taps_;
  Index left_;
};

Transformer::Transformer(const Checkpoint& checkpoint, Index blocks, const Device& device)
    : architecture_(checkpoint.architecture()),
      device_(device),
      embedding_(checkpoint, device),
      residual_(device, at::kFloat),
      projected_(device, at::kFloat),
      qkv_(device, at::kFloat),
      heads_(device, operand_type(device)),
      hidden_(device, operand_type(device)),
      up_(device, operand_type(device)) {
  const auto norm = [&](const Affine& weights) { return Norm(weights, architecture_, device); };
  const auto linear = [&](const Affine& weights) { return Linear(weights.weight, weights.bias, device); };
  for (Index layer = 0; layer < blocks; ++layer) {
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

Index Transformer::weight_bytes(const Architecture& model, Index blocks, const Device& device) {
  const Index embedded = model.vocabulary + (model.rotary_frequencies.empty() ? model.max_positions : 0);
  return model.d_model * embedded * Index{sizeof(float)} +
         blocks * model.weights_per_block() * device.traits().weight_bytes;
}

Index Transformer::bytes_per_token(const Architecture& model, Index context_size, const Device& device) {
  // The buffers with their spare room, and as much again for the temporaries of norms, rotation and padding.
  const Index floats =
      6 * model.d_model + 4 * model.qkv_heads() * model.d_head + (model.gated_mlp ? 3 : 2) * model.d_mlp;
  // Explicit attention holds a few blocks of scores.
  const Index scores =
      device.traits().is_accelerator && model.attention_cap ? 4 * model.heads * std::min<Index>(context_size, 128) : 0;
  return (floats + scores) * Index{sizeof(float)};
}

void Transformer::forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps) {
  const Architecture& model = architecture_;
  const Tensor positions = positions_of(sequences, device_);
  const Attention attention = device_.ops()->attention(
      {model.heads, model.kv_heads, model.d_head, model.attention_scale, model.attention_cap}, sequences.offsets);
  const Rotary rotary(model, positions);
  const Tensor residual = residual_.view({sequences.total(), model.d_model});
  embedding_.apply(sequences.values, positions, residual);

  Taps pending(taps);
  for (Index layer = 0; !pending.are_done(); ++layer) {
    pending.visit({layer, Point::resid_pre}, residual);
    if (pending.are_done()) return;
    if (layer == std::ssize(blocks_)) fail("a tap lies past the {} blocks that are loaded", layer);
    const Block& block = blocks_[layer];
    const Tensor attended = project(block.attention_out, attend(block, residual, attention, rotary),
                                    {layer, Point::attn_unnormed}, {layer, Point::attn_out}, pending);
    if (pending.are_done()) return;
    Tensor hidden = model.parallel_mlp ? expand(block, residual) : Tensor();
    pending.visit({layer, Point::resid_mid}, residual.add_(attended));
    if (pending.are_done()) return;
    if (!model.parallel_mlp) hidden = expand(block, residual);
    residual.add_(project(block.mlp_out, hidden, {layer, Point::mlp_unnormed}, {layer, Point::mlp_out}, pending));
    pending.visit({layer, Point::resid_post}, residual);
  }
}

Tensor Transformer::attend(const Block& block, const Tensor& residual, const Attention& attention,
                           const Rotary& rotary) {
  const Architecture& model = architecture_;
  const Index tokens = residual.size(0);
  const Tensor qkv = qkv_.view({tokens, model.qkv_heads(), model.d_head});
  const Tensor heads = heads_.view({tokens, model.heads, model.d_head});
  block.qkv.apply(block.attention_norm(residual).to(operand_type(device_)), qkv.flatten(1));
  if (model.qk_norm) {
    const Tensor queries = qkv.narrow(1, 0, model.heads);
    const Tensor keys = qkv.narrow(1, model.heads, model.kv_heads);
    queries.copy_(block.query_norm(queries));
    keys.copy_(block.key_norm(keys));
  }
  rotary.rotate(qkv.narrow(1, 0, model.heads + model.kv_heads));
  attention(qkv, heads);
  return heads.flatten(1);
}

Tensor Transformer::expand(const Block& block, const Tensor& residual) {
  const Tensor normed = block.mlp_norm(residual).to(operand_type(device_));
  Tensor hidden = hidden_.view({residual.size(0), architecture_.d_mlp});
  block.mlp_in.apply(normed, hidden, epilogue_of(architecture_.activation));
  if (block.mlp_up) {
    const Tensor up = up_.view(hidden.sizes());
    block.mlp_up->apply(normed, up);
    hidden.mul_(up);
  }
  return hidden;
}

// The sum with the stream is not folded into the product, since its rounding could then depend on the taps.
Tensor Transformer::project(const Output& output, const Tensor& x, Hook unnormed, Hook normed, Taps& taps) {
  Tensor projected = projected_.view({x.size(0), architecture_.d_model});
  output.projection.apply(x, projected);
  if (architecture_.output_norms) {
    taps.visit(unnormed, projected);
    projected = output.norm(projected);
  }
  taps.visit(normed, projected);
  return projected;
}

}  // namespace mechgraph
