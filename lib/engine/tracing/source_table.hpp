#pragma once

#include "engine/tracing/replacement_model.hpp"

namespace mechgraph {

/// What each node of a prompt adds to the stream. At each position the sources are numbered in *slots*: first the
/// token, and then for each layer its features and its error. So the sources below a layer are the first slots.
class SourceTable {
 public:
  /// The vectors [slots, d_model] that consecutive slots add at one place.
  struct Written {
    Index first_slot;
    Tensor vectors;
  };

  SourceTable(const ReplacementModel& model, const PromptTrace& trace);

  /// The memory that the table takes on the device.
  static Index bytes(const AttributionGraph& graph, Index d_model, bool is_cross_layer);

  /// What the sources add to the output of a layer's MLP, or with layer -1 to the embedding.
  const Written& written(Index layer, Index position) const { return written_[position][layer + 1]; }
  /// The node in each slot below a layer.
  std::span<const std::int32_t> nodes_below(Index layer, Index position) const {
    const Written& last = written(layer - 1, position);
    return std::span(nodes_[position]).first(last.first_slot + last.vectors.size(0));
  }

 private:
  /// For each position, the node in each slot.
  std::vector<std::vector<std::int32_t>> nodes_;
  std::vector<std::vector<Written>> written_;
};

}  // namespace mechgraph
