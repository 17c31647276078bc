#pragma once

#include "engine/dictionary/pass_plan.hpp"
#include "engine/dictionary/token_batch.hpp"
#include "engine/layers/head.hpp"
#include "engine/model/transformer.hpp"

namespace mechgraph {

/// Sequences, and the taps of their way through the model.
struct TappedBatch {
  const Ragged<TokenId>* sequences;
  std::vector<Tap> taps;
};

/// The model of a pass: held in memory, or read a block at a time. Taps see the same bits either way.
class PassModel {
 public:
  /// Loads what the taps of a turn need, which is freed after it. The turn of a hook is its `blocks_needed`. It may be
  /// called on another thread, during the turn before.
  using Bring = std::function<std::vector<std::shared_ptr<const void>>(Index turn)>;

  PassModel(Checkpoint checkpoint, Index blocks, PassPlan plan);

  const Architecture& architecture() const { return checkpoint_.architecture(); }
  const Device& device() const { return plan_.device; }

  /// Cuts the texts into the recipe's batches, and gives `visit` as many at a time as go through the model together.
  /// A model that is in memory needs only one group. `finish`, if given, gets the number of each text as soon as all
  /// its batches are through.
  void for_each_group(const Texts& texts, const InputRecipe& recipe,
                      const std::function<void(std::span<const TokenBatch>)>& visit,
                      const std::function<void(Index)>& finish) const;

  /// Runs each batch as far as its last tap. The taps of one hook see the batches in order.
  void forward(std::span<const TappedBatch> batches, const Bring& bring = {});
  /// Runs each through all blocks, and returns its stream after the last.
  std::vector<Tensor> last_streams(std::vector<TappedBatch> batches, const Bring& bring = {});
  /// Where blocks come in turn the head is read for each call, and the caller should free it before the next forward
  /// pass.
  std::shared_ptr<const Head> head();

 private:
  void forward_in_turn(std::span<const TappedBatch> batches, const Bring& bring) const;

  Checkpoint checkpoint_;
  PassPlan plan_;
  /// Both are empty in turn.
  std::optional<Transformer> transformer_;
  std::shared_ptr<const Head> head_;
};

}  // namespace mechgraph
