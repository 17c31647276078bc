#pragma once

#include "engine/model/forward_pass.hpp"

namespace mechgraph {

/// A model's embedding and its first blocks, all in memory. Later blocks are not read.
class Transformer {
 public:
  Transformer(const Checkpoint& checkpoint, Index blocks, const Device& device, Passes passes = Passes::forward);

  /// What such a transformer holds on the device, and what a batch needs for each token.
  static Index weight_bytes(const Architecture& model, Index blocks, const Device& device,
                            Passes passes = Passes::forward);
  static Index bytes_per_token(const Architecture& model, Index context_size, const Device& device);
  /// What a tape of all blocks adds to that, with one target's backward pass.
  static Index tape_bytes_per_token(const Architecture& model, Index context_size);

  const Architecture& architecture() const { return architecture_; }

  /// Runs a `ForwardPass` until every tap has been visited, and no further.
  void forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps, Tape* tape = nullptr,
               const PassStart& start = {});

  /// Continues each sequence of the cache by a row of `tokens`, of any length or of none. An empty cache gets as many
  /// sequences as there are rows. The taps see the new tokens as a pass over the whole sequences would show them, but
  /// for rounding, and what they write stays in the cache. After a tap has thrown, the cache is of no use.
  void extend(Cache& cache, const Ragged<TokenId>& tokens, std::span<const Tap> taps);

  /// Goes from the last tap back to the first, for several targets at once. Gradients start at zero, so a tap must add
  /// that of each target. What a tap changed in the forward pass counts as an added constant. It needs Passes::both.
  void backward(const Tape& tape, Index targets, std::span<const Tap> taps, Frozen frozen = {}) const;

 private:
  void require_blocks_for(std::span<const Tap> taps) const;

  Architecture architecture_;
  Passes passes_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  Workspace workspace_;
};

}  // namespace mechgraph
