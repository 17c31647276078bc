#pragma once

#include "engine/layers/embedding.hpp"
#include "engine/model/tape.hpp"

namespace mechgraph {

/// Where a forward pass starts: at the embedding, or with this stream [tokens, d_model] before a block.
struct PassStart {
  Index layer = 0;
  Tensor stream;
  /// Optional, and only for a pass with a stream and a tape: for each sequence, how many of its first tokens are the
  /// same as in the pass that `earlier` holds. Those are not computed, and have no rows in the stream or at a tap.
  std::vector<Index> unchanged;
  const Tape* earlier = nullptr;
  /// The patterns and norms that this names are those of `earlier`, which must be of one sequence of the same length.
  /// Only taps can freeze the MLPs.
  Frozen frozen;
  /// Optional: the only rows that are read after the model's last block. Its MLP skips the others, and gives 0 there.
  Tensor read_rows;
  /// Optional, and only for a pass from the embedding without a tape: the sequences continue those of this cache, and
  /// are added to it. Such a pass goes on after its last tap, through every block that it is given.
  Cache* cache = nullptr;
};

/// One batch on its way through a model, a block at a time. It holds the stream and no weights, so many passes can take
/// turns with one block. No padding is computed. A tap that only reads changes no bit of what the others see.
class ForwardPass {
 public:
  /// The taps, the workspace and the tape must outlive it. With a tape, attention is padded to the longest sequence,
  /// and results differ by rounding.
  ForwardPass(const Architecture& model, const Ragged<TokenId>& sequences, std::span<const Tap> taps,
              Workspace& workspace, Tape* tape = nullptr, PassStart start = {});

  /// What it holds between two blocks.
  static Index bytes_per_token(const Architecture& model);

  /// The first step. Each step ends with the taps at `resid_pre` of the next block.
  void embed(const Embedding& embedding);
  /// The block must be that of `next_layer`.
  void run(const Block& block);

  Index next_layer() const { return next_layer_; }
  /// Whether every tap has been visited.
  bool is_done() const { return state_.taps.are_visited(); }

 private:
  void reach_next_block();

  Index d_model_;
  Tape* tape_;
  PassStart start_;
  Index next_layer_;
  bool needs_embedding_;
  /// The token of each row.
  std::vector<TokenId> tokens_;
  ForwardState state_;
  Tensor stream_;
};

}  // namespace mechgraph
