#pragma once

#include "engine/layers/head.hpp"
#include "engine/model/transformer.hpp"

namespace mechgraph {

/// All of a model in memory, from its embedding to its predictions.
struct WholeModel {
  /// Refuses a model that does not fit the budget.
  WholeModel(const Checkpoint& checkpoint, const Device& on);

  /// The device with the budget that such a model leaves. Refuses one that does not fit.
  static Device beside(const Architecture& model, const Device& on);
  /// What continuing or reading one sequence of this length holds.
  static Index bytes_per_sequence(const Architecture& model, Index length, const Device& on);
  /// How many such sequences go into one batch, where `left` has the budget beside the weights.
  static Index sequences_at_once(const Architecture& model, Index length, const Device& left);
  /// For a sequence of which this many tokens have their logits computed.
  static double flop(const Architecture& model, Index length, Index predicted);

  const Architecture& architecture() const { return transformer.architecture(); }
  /// The hook of the stream that the head reads.
  Hook last_hook() const { return {architecture().layers() - 1, Hook::Point::resid_post}; }

  /// The stream after the last block, at these rows of the sequences.
  Tensor last_stream(const Ragged<TokenId>& sequences, std::vector<Tap> taps, const std::vector<Index>& rows);
  /// For each row of such a stream, the loss in nats on the token that came next.
  std::vector<float> losses(const Tensor& stream, const std::vector<Index>& next) const;

  Device device;
  /// It is read first, since reading it takes more room than it keeps.
  Head head;
  Transformer transformer;
};

/// The most sequences in a batch.
inline constexpr Index most_sequences = 64;

}  // namespace mechgraph
