#include "model/transformer.hpp"

#include "base/error.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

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
  bool want(Hook hook) const { return std::ranges::count(taps_, hook, &Tap::hook) > 0; }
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
      mlp_memory_{{device, operand_type(device)}, {device, operand_type(device)}} {
  device.ops()->expect_varying_rows();
  const auto norm = [&](const Affine& weights) { return Norm(weights, architecture_, device); };
  const auto linear = [&](const Affine& weights) { return Linear(weights.weight, weights.bias, device); };
  for (Index layer = 0; layer < blocks; ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    blocks_.push_back({norm(block.attention_norm), linear(block.qkv), norm(block.query_norm), norm(block.key_norm),
                       linear(block.attention_out), norm(block.attention_out_norm), norm(block.mlp_norm),
                       Mlp(checkpoint, layer, block, device), norm(block.mlp_out_norm)});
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
      device.traits().is_accelerator && (model.attention_cap || model.positions_within_window() < context_size)
          ? 4 * model.heads * std::min<Index>(context_size, 128)
          : 0;
  return (floats + scores) * Index{sizeof(float)};
}

void Transformer::forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps) {
  const Architecture& model = architecture_;
  const Tensor positions = positions_of(sequences, device_);
  const auto sight_of = [&](std::optional<Index> window, const std::vector<float>& frequencies) {
    const AttentionSpec spec{model.heads,           model.kv_heads,      model.d_head,
                             model.attention_scale, model.attention_cap, window};
    return Sight{device_.ops()->attention(spec, sequences.offsets), Rotary(frequencies, positions)};
  };
  const Sight full = sight_of(std::nullopt, model.rotary_frequencies);
  const Sight sliding = model.sliding_blocks.empty() ? full : sight_of(model.window, model.sliding_frequencies);
  const Tensor residual = residual_.view({sequences.total(), model.d_model});
  embedding_.apply(sequences.values, positions, residual);

  Taps pending(taps);
  for (Index layer = 0; !pending.are_done(); ++layer) {
    pending.visit({layer, Point::resid_pre}, residual);
    if (pending.are_done()) return;
    if (layer == std::ssize(blocks_)) fail("a tap lies past the {} blocks that are loaded", layer);
    const Tensor attended = attend(layer, residual, model.slides(layer) ? sliding : full, pending);
    if (pending.are_done()) return;
    Tensor mlp_input = model.parallel_mlp ? prepare_mlp(layer, residual, pending) : Tensor();
    // The sums with the stream are not folded into the products, since their rounding could then depend on the taps.
    pending.visit({layer, Point::resid_mid}, residual.add_(attended));
    if (!model.parallel_mlp && !pending.are_done()) mlp_input = prepare_mlp(layer, residual, pending);
    if (pending.are_done()) return;
    const Block& block = blocks_[layer];
    const Tensor output = projected_.view(residual.sizes());
    block.mlp.apply(mlp_input, output, mlp_memory_);
    residual.add_(finish(block.mlp_out_norm, output, {layer, Point::mlp_unnormed}, {layer, Point::mlp_out}, pending));
    pending.visit({layer, Point::resid_post}, residual);
  }
}

Tensor Transformer::attend(Index layer, const Tensor& residual, const Sight& sight, Taps& taps) {
  const Architecture& model = architecture_;
  const Block& block = blocks_[layer];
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
  sight.rotary.rotate(qkv.narrow(1, 0, model.heads + model.kv_heads));
  sight.attention(qkv, heads);
  Tensor z = heads.flatten(1);
  if (taps.want({layer, Point::z})) {
    z = z.to(at::kFloat);
    taps.visit({layer, Point::z}, z);
    if (taps.are_done()) return {};
  }
  const Tensor output = projected_.view(residual.sizes());
  block.attention_out.apply(z.to(operand_type(device_)), output);
  return finish(block.attention_out_norm, output, {layer, Point::attn_unnormed}, {layer, Point::attn_out}, taps);
}

Tensor Transformer::prepare_mlp(Index layer, const Tensor& residual, Taps& taps) const {
  const Norm& norm = blocks_[layer].mlp_norm;
  const Tensor stream = taps.want({layer, Point::mlp_stream}) ? residual.clone() : residual;
  taps.visit({layer, Point::mlp_stream}, stream);
  const Tensor input = norm(stream);
  if (taps.want({layer, Point::mlp_normalized})) {
    // Only a tap's change is passed on, so that one that only reads leaves the fused norm's bits.
    const Tensor normalized = norm.normalized(stream);
    const Tensor tapped = normalized.clone();
    taps.visit({layer, Point::mlp_normalized}, tapped);
    input.addcmul_(tapped.sub_(normalized), norm.gain());
  }
  taps.visit({layer, Point::mlp_in}, input);
  return input.to(operand_type(device_));
}

Tensor Transformer::finish(const Norm& norm, Tensor output, Hook unnormed, Hook normed, Taps& taps) const {
  if (architecture_.output_norms) {
    taps.visit(unnormed, output);
    output = norm(output);
  }
  taps.visit(normed, output);
  return output;
}

}  // namespace mechgraph
