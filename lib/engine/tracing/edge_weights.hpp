#pragma once

#include "engine/tracing/source_table.hpp"

namespace mechgraph {

/// Computes the rows of a prompt's graph. Each is a backward pass through the frozen blocks below its target, over the
/// positions up to the target's own.
class EdgeWeights {
 public:
  /// The model and the trace must outlive this object.
  EdgeWeights(const ReplacementModel& model, const PromptTrace& trace);

  /// What the model's budget leaves for the batches of that graph. Refuses one whose trace and sources do not fit.
  static Budget left_for_batches(const ReplacementModel& model, const AttributionGraph& graph);

  /// Cuts rising nodes of one layer into batches, the costliest first.
  Ragged<Index> cut(const std::vector<Index>& targets) const;
  /// The edges into each target, in the order of `batches.values`.
  std::vector<EdgeRow> rows(const Ragged<Index>& batches) const;

 private:
  /// The weight from each source to each target, with the sources by position and slot. A target has zeros after its
  /// own position.
  Tensor weights(std::span<const Index> targets) const;
  void fill_rows(std::span<const Index> targets, std::span<EdgeRow> rows) const;

  // A gradient is [positions, targets, d_model], and that of the stream unless it says otherwise.

  /// The targets' gradients where they read the stream. Each is nonzero only at its own position, so this is [targets,
  /// d_model].
  Tensor read_by(std::span<const Index> targets, const Tensor& positions) const;
  /// From the gradient of a transcoder's input to that of the stream. `norm` is the frozen record of the MLP's norm.
  Tensor through_mlp_input(Index layer, const Tensor& gradient, const Norm::Record& norm) const;
  FrozenAttention::Records attention_records(Index layer) const;

  const ReplacementModel* model_;
  const PromptTrace* trace_;
  SourceTable sources_;
  /// The most that a batch may hold, in targets times positions.
  Index batch_size_;
};

}  // namespace mechgraph
