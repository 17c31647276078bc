#pragma once

#include <span>
#include <vector>

#include "engine/model/embedding.hpp"
#include "engine/model/tape.hpp"
#include "engine/model/taps.hpp"

namespace mechgraph {

/// Where a forward pass starts: at the embedding, or with this stream [tokens, d_model] before a block.
struct Entry {
  Index layer = 0;
  Tensor stream;
  /// Optional, and only for a pass with a stream and a tape: for each sequence, how many of its first tokens are the
  /// same as in the pass that `earlier` holds. Those are not computed, and have no rows in the stream or at a tap.
  std::vector<Index> unchanged;
  const Tape* earlier = nullptr;
  /// The patterns and norms that this names are those of `earlier`, which must be of one sequence of the same length.
  /// Only taps can freeze the MLPs.
  Frozen frozen;
  /// Optional: the only rows that are read after the last block. Its MLP skips the others, and gives 0 there.
  Tensor read_rows;
};

/// A model's embedding and its first blocks. Later blocks are not read.
class Transformer {
 public:
  Transformer(const Checkpoint& checkpoint, Index blocks, const Device& device, Passes passes = Passes::forward);

  /// What such a transformer holds on the device, and what a batch needs for each token.
  static Index weight_bytes(const Architecture& model, Index blocks, const Device& device,
                            Passes passes = Passes::forward);
  static Index bytes_per_token(const Architecture& model, Index context_size, const Device& device);
  /// What a tape of all blocks adds to that, with one target's backward pass.
  static Index tape_bytes_per_token(const Architecture& model, Index context_size);

  /// Runs until every tap has been visited, and no further. No padding is computed. A tap that only reads changes no
  /// bit of what the others see.
  /// With a tape, attention is padded to the longest sequence, and results differ by rounding.
  void forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps, Tape* tape = nullptr,
               const Entry& entry = {});

  /// Goes from the last tap back to the first, for several targets at once. Gradients start at zero, so a tap must add
  /// that of each target. What a tap changed in the forward pass counts as an added constant. It needs Passes::both.
  void backward(const Tape& tape, Index targets, std::span<const Tap> taps, Frozen frozen = {}) const;

 private:
  struct Block {
    Norm attention_norm;
    Linear qkv;
    Norm query_norm, key_norm;
    Linear attention_out;
    Norm attention_out_norm, mlp_norm;
    Mlp mlp;
    Norm mlp_out_norm;
  };
  /// How the tokens of a batch see each other, in the blocks with a window or in those without.
  struct Sight {
    Attention attention;
    Rotary rotary;
    /// In place of `attention`, if there is a tape.
    std::optional<TapedAttention> taped;
    const Tape* earlier = nullptr;
  };

  class Backward;

  // `record` is null without a tape.

  /// Changes the stream in place, as far as the last tap. If `mlp_rows` is defined, the MLP runs only on those.
  void run_block(Index layer, const Tensor& residual, const Sight& sight, const Tensor& mlp_rows, PendingTaps& taps,
                 Tape::Block* record);
  /// What attention adds to the stream. Undefined if the last tap came before that.
  Tensor attend(Index layer, const Tensor& residual, const Sight& sight, PendingTaps& taps, Tape::Block* record);
  /// The MLP's input, in the operand type.
  Tensor prepare_mlp(Index layer, const Tensor& residual, PendingTaps& taps, Tape::Block* record) const;
  /// What joins the stream, from a sublayer's output. The hooks lie before and after the output's norm.
  Tensor finish(const Norm& norm, Tensor output, Hook unnormed, Hook normed, PendingTaps& taps,
                Norm::Record* record) const;

  Architecture architecture_;
  Device device_;
  Passes passes_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  Buffer residual_, projected_, qkv_, heads_;
  Mlp::Memory mlp_memory_;
};

}  // namespace mechgraph
