#include "engine/model/transformer.hpp"

#include "base/error.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

/// Null without a tape.
Norm::Record* part_of(Tape::Block* record, Norm::Record Tape::Block::* norm) {
  return record == nullptr ? nullptr : &(record->*norm);
}

/// A record in which only the frozen values are filled in.
Tape::Block frozen_part(const Tape::Block& earlier, Frozen frozen, const Tensor& positions) {
  using Block = Tape::Block;
  Block block;
  if (frozen.attention) block.heads.pattern = earlier.heads.pattern;
  for (const auto norm : {&Block::attention_norm, &Block::query_norm, &Block::key_norm, &Block::attention_out_norm,
                          &Block::mlp_norm, &Block::mlp_out_norm}) {
    if (const Tensor& scale = (earlier.*norm).scale; frozen.norms && scale.defined())
      (block.*norm).scale = scale.index_select(0, positions);
  }
  return block;
}

}  // namespace

Transformer::Transformer(const Checkpoint& checkpoint, Index blocks, const Device& device, Passes passes)
    : architecture_(checkpoint.architecture()),
      device_(device),
      passes_(passes),
      embedding_(checkpoint, device),
      residual_(device, at::kFloat),
      projected_(device, at::kFloat),
      qkv_(device, at::kFloat),
      heads_(device, operand_type(device)),
      mlp_memory_{{device, operand_type(device)}, {device, operand_type(device)}} {
  // Passes with gradients come back to the same batch many times.
  if (passes == Passes::forward) device.ops()->expect_varying_rows();
  const auto norm = [&](const Affine& weights) { return Norm(weights, architecture_, device); };
  const auto linear = [&](const Affine& weights) { return Linear(weights.weight, weights.bias, device, passes); };
  for (Index layer = 0; layer < blocks; ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    blocks_.push_back({norm(block.attention_norm), linear(block.qkv), norm(block.query_norm), norm(block.key_norm),
                       linear(block.attention_out), norm(block.attention_out_norm), norm(block.mlp_norm),
                       Mlp(checkpoint, layer, block, device, passes), norm(block.mlp_out_norm)});
  }
}

Index Transformer::weight_bytes(const Architecture& model, Index blocks, const Device& device, Passes passes) {
  const Index embedded = model.vocabulary + (model.rotary_frequencies.empty() ? model.max_positions : 0);
  return model.d_model * embedded * Index{sizeof(float)} +
         (passes == Passes::both ? 2 : 1) * blocks * model.weights_per_block() * device.traits().weight_bytes;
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

Index Transformer::tape_bytes_per_token(const Architecture& model, Index context_size) {
  const Index norms = (model.output_norms ? 4 : 2) * model.d_model;
  const Index attention = model.heads * ((model.qk_norm ? 5 : 3) * model.d_head + context_size);
  const Index mlp = model.experts_per_token * ((model.gated_mlp ? 2 : 1) * model.d_mlp + model.d_model);
  // The temporaries of a backward pass are about those of three more blocks.
  return (model.layers + 3) * (norms + attention + mlp) * Index{sizeof(float)};
}

void Transformer::forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps, Tape* tape, const Entry& entry) {
  const Architecture& model = architecture_;
  const Tensor positions = positions_of(sequences, device_, entry.unchanged);
  const auto sight_of = [&](std::optional<Index> window, const std::vector<float>& frequencies) {
    const AttentionSpec spec{model.heads,           model.kv_heads,      model.d_head,
                             model.attention_scale, model.attention_cap, window};
    const Rotary rotary(frequencies, positions);
    if (tape != nullptr)
      return Sight{nullptr, rotary, TapedAttention(spec, sequences.offsets, entry.unchanged, device_), entry.earlier};
    return Sight{device_.ops()->attention(spec, sequences.offsets), rotary};
  };
  const Sight full = sight_of(std::nullopt, model.rotary_frequencies);
  const Sight sliding = model.sliding_blocks.empty() ? full : sight_of(model.window, model.sliding_frequencies);
  const Tensor residual = residual_.view({positions.size(0), model.d_model});
  if (entry.stream.defined()) {
    residual.copy_(entry.stream);
  } else {
    embedding_.apply(sequences.values, positions, residual);
  }
  if (taps.empty()) return;
  if (tape != nullptr) {
    *tape = {positions.size(0),
             {entry.layer, Point::resid_pre},
             std::ranges::max(taps, {}, &Tap::hook).hook,
             std::vector<Tape::Block>(blocks_.size() + 1)};
  }

  PendingTaps pending(taps);
  for (Index layer = entry.layer; !pending.are_done(); ++layer) {
    pending.visit({layer, Point::resid_pre}, residual);
    if (pending.are_done()) return;
    if (layer == std::ssize(blocks_)) fail("a tap lies past the {} blocks that are loaded", layer);
    if (tape != nullptr && entry.earlier != nullptr)
      tape->blocks[layer] = frozen_part(entry.earlier->blocks[layer], entry.frozen, positions);
    run_block(layer, residual, model.slides(layer) ? sliding : full,
              layer + 1 == std::ssize(blocks_) ? entry.read_rows : Tensor(), pending,
              tape == nullptr ? nullptr : &tape->blocks[layer]);
  }
}

void Transformer::run_block(Index layer, const Tensor& residual, const Sight& sight, const Tensor& mlp_rows,
                            PendingTaps& taps, Tape::Block* record) {
  const bool is_parallel = architecture_.parallel_mlp;
  const Tensor attended = attend(layer, residual, sight, taps, record);
  if (taps.are_done()) return;
  Tensor mlp_input = is_parallel ? prepare_mlp(layer, residual, taps, record) : Tensor();
  // The sums with the stream are not folded into the products, since their rounding could then depend on the taps.
  taps.visit({layer, Point::resid_mid}, residual.add_(attended));
  if (!is_parallel && !taps.are_done()) mlp_input = prepare_mlp(layer, residual, taps, record);
  if (taps.are_done()) return;
  const Block& block = blocks_[layer];
  const Tensor output = projected_.view(residual.sizes());
  block.mlp.apply(mlp_input, mlp_rows, output, mlp_memory_, record == nullptr ? nullptr : &record->mlp);
  residual.add_(finish(block.mlp_out_norm, output, {layer, Point::mlp_unnormed}, {layer, Point::mlp_out}, taps,
                       part_of(record, &Tape::Block::mlp_out_norm)));
  taps.visit({layer, Point::resid_post}, residual);
}

Tensor Transformer::attend(Index layer, const Tensor& residual, const Sight& sight, PendingTaps& taps,
                           Tape::Block* record) {
  const Architecture& model = architecture_;
  const Block& block = blocks_[layer];
  const Index tokens = residual.size(0);
  const Tensor qkv = qkv_.view({tokens, model.qkv_heads(), model.d_head});
  const Tensor heads = heads_.view({tokens, model.heads, model.d_head});
  const Tensor input = block.attention_norm(residual, part_of(record, &Tape::Block::attention_norm));
  block.qkv.apply(input.to(operand_type(device_)), qkv.flatten(1));
  if (model.qk_norm) {
    const Tensor queries = qkv.narrow(1, 0, model.heads);
    const Tensor keys = qkv.narrow(1, model.heads, model.kv_heads);
    queries.copy_(block.query_norm(queries, part_of(record, &Tape::Block::query_norm)));
    keys.copy_(block.key_norm(keys, part_of(record, &Tape::Block::key_norm)));
  }
  sight.rotary.rotate(qkv.narrow(1, 0, model.heads + model.kv_heads));
  if (record == nullptr) {
    sight.attention(qkv, heads);
  } else {
    record->rotary = sight.rotary;
    record->attention = sight.taped;
    heads.copy_(sight.taped.value().forward(qkv, record->heads,
                                            sight.earlier == nullptr ? nullptr : &sight.earlier->blocks[layer].heads));
  }
  Tensor z = heads.flatten(1);
  if (taps.want({layer, Point::z})) {
    z = z.to(at::kFloat);
    taps.visit({layer, Point::z}, z);
    if (taps.are_done()) return {};
  }
  const Tensor output = projected_.view(residual.sizes());
  block.attention_out.apply(z.to(operand_type(device_)), output);
  return finish(block.attention_out_norm, output, {layer, Point::attn_unnormed}, {layer, Point::attn_out}, taps,
                part_of(record, &Tape::Block::attention_out_norm));
}

Tensor Transformer::prepare_mlp(Index layer, const Tensor& residual, PendingTaps& taps, Tape::Block* record) const {
  const Norm& norm = blocks_[layer].mlp_norm;
  const Tensor stream = taps.want({layer, Point::mlp_stream}) ? residual.clone() : residual;
  taps.visit({layer, Point::mlp_stream}, stream);
  const Tensor input = norm(stream, part_of(record, &Tape::Block::mlp_norm));
  if (taps.want({layer, Point::mlp_normalized})) {
    // Only a tap's change is passed on, so that one that only reads leaves the fused norm's bits.
    const Tensor normalized = record == nullptr ? norm.normalized(stream) : record->mlp_norm.normalized;
    const Tensor tapped = normalized.clone();
    taps.visit({layer, Point::mlp_normalized}, tapped);
    input.addcmul_(tapped.sub_(normalized), norm.gain());
  }
  taps.visit({layer, Point::mlp_in}, input);
  return input.to(operand_type(device_));
}

Tensor Transformer::finish(const Norm& norm, Tensor output, Hook unnormed, Hook normed, PendingTaps& taps,
                           Norm::Record* record) const {
  if (architecture_.output_norms) {
    taps.visit(unnormed, output);
    output = norm(output, record);
  }
  taps.visit(normed, output);
  return output;
}

}  // namespace mechgraph
