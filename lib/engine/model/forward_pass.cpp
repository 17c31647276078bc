#include "engine/model/forward_pass.hpp"

#include <ATen/ops/empty.h>

#include "base/error.hpp"

namespace mechgraph {
namespace {

/// A pass that starts at a block needs the blocks before it only where it borrows their keys and values.
Index first_block_to_run(const Architecture& model, Index start) {
  const bool borrows = std::any_of(model.blocks.begin() + start, model.blocks.end(), [&](const BlockSpec& block) {
    return block.attention() != nullptr && block.attention()->keys_from.value_or(start) < start;
  });
  return borrows ? 0 : start;
}

}  // namespace

ForwardPass::ForwardPass(const Architecture& model, const Ragged<TokenId>& sequences, std::span<const Tap> taps,
                         Workspace& workspace, Tape* tape, PassStart start)
    : d_model_(model.d_model),
      tape_(tape),
      start_(std::move(start)),
      next_layer_(first_block_to_run(model, start_.layer)),
      needs_embedding_(!start_.stream.defined() || next_layer_ < start_.layer || model.layer_embedding_width() > 0),
      state_{.workspace = &workspace,
             .taps = {taps, start_.cache != nullptr},
             .offsets = sequences.offsets,
             .skipped = start_.unchanged,
             .frozen = start_.frozen,
             .cache = start_.cache,
             .read_rows = start_.read_rows} {
  std::vector<Index> positions;
  for (Index row = 0; row < sequences.rows(); ++row) {
    const Index earlier = start_.cache == nullptr ? 0 : start_.cache->lengths[row];
    for (Index i = start_.unchanged.empty() ? 0 : start_.unchanged[row]; i < sequences.range(row).size(); ++i) {
      tokens_.push_back(sequences[row][i]);
      positions.push_back(earlier + i);
    }
  }
  state_.positions = to_tensor(positions, workspace.device);
  if (tape != nullptr && !taps.empty()) {
    *tape = {std::ssize(tokens_),
             {start_.layer, Hook::Point::resid_pre},
             std::ranges::max(taps, {}, &Tap::hook).hook,
             std::vector<Block::Record>(model.blocks.size())};
  }
}

Index ForwardPass::bytes_per_token(const Architecture& model) {
  Index lent = 0;
  Index turned = 0;
  for (const BlockSpec& block : model.blocks) {
    const AttentionSpec* attention = block.attention();
    if (attention == nullptr) continue;
    if (attention->lends_keys) lent += 2 * attention->kv_heads * attention->d_head;
    turned = std::max(turned, 2 * std::ssize(attention->rotary.frequencies));
  }
  return (model.d_model + model.layers() * model.layer_embedding_width() + lent + turned) * Index{sizeof(float)};
}

void ForwardPass::embed(const Embedding& embedding) {
  stream_ = at::empty({std::ssize(tokens_), d_model_}, torch_device(state_.workspace->device));
  if (needs_embedding_) {
    embedding.apply(tokens_, state_.positions, stream_);
    state_.layer_embeddings = embedding.for_each_block(tokens_, stream_);
  }
  reach_next_block();
}

void ForwardPass::run(const Block& block) {
  if (block.layer() != next_layer_) fail("a pass was given block {} in place of {}", block.layer(), next_layer_);
  block.forward(stream_, state_, tape_ == nullptr ? nullptr : &tape_->blocks[next_layer_],
                start_.earlier == nullptr ? nullptr : &start_.earlier->blocks[next_layer_]);
  ++next_layer_;
  reach_next_block();
}

void ForwardPass::reach_next_block() {
  if (next_layer_ == start_.layer && start_.stream.defined()) stream_.copy_(start_.stream);
  state_.taps.visit({next_layer_, Hook::Point::resid_pre}, stream_);
}

}  // namespace mechgraph
