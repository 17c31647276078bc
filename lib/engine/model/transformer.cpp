#include "engine/model/transformer.hpp"

#include <ATen/ops/zeros.h>

#include "base/error.hpp"

namespace mechgraph {

Transformer::Transformer(const Checkpoint& checkpoint, Index blocks, const Device& device, Passes passes)
    : architecture_(checkpoint.architecture()), passes_(passes), embedding_(checkpoint, device), workspace_(device) {
  blocks_.reserve(blocks);
  for (Index layer = 0; layer < blocks; ++layer) blocks_.emplace_back(checkpoint, layer, device, passes);
}

Index Transformer::weight_bytes(const Architecture& model, Index blocks, const Device& device, Passes passes) {
  Index bytes = Embedding::weight_bytes(model, device);
  for (Index layer = 0; layer < blocks; ++layer) bytes += Block::weight_bytes(model, layer, device, passes);
  return bytes;
}

Index Transformer::bytes_per_token(const Architecture& model, Index context_size, const Device& device) {
  const bool is_accelerator = device.traits().is_accelerator;
  Index widest = 0;
  for (const BlockSpec& block : model.blocks)
    widest = std::max(widest, block.working_floats(context_size, is_accelerator));
  // The buffers with their spare room, and as much again for the temporaries of norms, rotation and padding.
  return (6 * model.d_model + widest + 3 * model.layers() * model.layer_embedding_width()) * Index{sizeof(float)};
}

Index Transformer::tape_bytes_per_token(const Architecture& model, Index context_size) {
  Index all = 0;
  Index largest = 0;
  for (const BlockSpec& block : model.blocks) {
    all += block.taped_floats(model.d_model, context_size);
    largest = std::max(largest, block.taped_floats(model.d_model, context_size));
  }
  // The temporaries of a backward pass are about those of three more blocks.
  return (all + 3 * largest) * Index{sizeof(float)};
}

void Transformer::require_blocks_for(std::span<const Tap> taps) const {
  for (const Tap& tap : taps) {
    if (tap.hook.blocks_needed() > std::ssize(blocks_))
      fail("a tap lies past the {} blocks that are loaded", blocks_.size());
  }
}

void Transformer::forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps, Tape* tape,
                          const PassStart& start) {
  require_blocks_for(taps);
  ForwardPass pass(architecture_, sequences, taps, workspace_, tape, start);
  pass.embed(embedding_);
  while (!pass.is_done()) pass.run(blocks_.at(pass.next_layer()));
}

void Transformer::extend(Cache& cache, const Ragged<TokenId>& tokens, std::span<const Tap> taps) {
  require_blocks_for(taps);
  if (cache.lengths.empty()) cache.lengths.resize(tokens.rows());
  if (std::ssize(cache.lengths) != tokens.rows())
    fail("a cache of {} sequences was given {} rows", cache.lengths.size(), tokens.rows());
  for (Index row = 0; row < tokens.rows(); ++row) {
    if (const Index length = cache.lengths[row] + tokens.range(row).size(); length > architecture_.max_positions)
      bad_input("a text of {} tokens is longer than the model's {} positions", length, architecture_.max_positions);
  }
  if (tokens.total() == 0) return;
  ForwardPass pass(architecture_, tokens, taps, workspace_, nullptr, {.cache = &cache});
  pass.embed(embedding_);
  for (const Block& block : blocks_) pass.run(block);
  for (Index row = 0; row < tokens.rows(); ++row) cache.lengths[row] += tokens.range(row).size();
}

void Transformer::backward(const Tape& tape, Index targets, std::span<const Tap> taps, Frozen frozen) const {
  if (passes_ != Passes::both) fail("this transformer was loaded without the weights of a backward pass");
  if (taps.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(taps, {}, &Tap::hook);
  if (lowest.hook < tape.first || highest.hook > tape.last) fail("a tap lies outside the pass that the tape holds");
  BackwardState pass{{taps, /*runs_to_the_end=*/false}, frozen, [&](Hook hook) {
                       return at::zeros({targets, tape.tokens, hook.width(architecture_)},
                                        torch_device(workspace_.device));
                     }};
  Tensor gradient;
  for (Index layer = highest.hook.layer; layer >= lowest.hook.layer; --layer) {
    if (layer < highest.hook.blocks_needed()) gradient = blocks_[layer].backward(tape.blocks[layer], gradient, pass);
    gradient = pass.tapped({layer, Hook::Point::resid_pre}, gradient);
  }
}

}  // namespace mechgraph
