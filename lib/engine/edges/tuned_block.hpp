#pragma once

#include "engine/compute/linear.hpp"
#include "engine/edges/folded.hpp"
#include "engine/layers/rotary.hpp"
#include "engine/prompts/batch.hpp"

namespace mechgraph {

/// A linear layer, with its transpose for the backward pass.
struct Reversible : Linear {
  Reversible(const Affine& weights, const Device& device)
      : Linear(weights, device, Passes::both), constant(weights.bias.clone()) {}

  /// The output for an input of zeros.
  Tensor constant;
};

/// A block's weights in the tuned engine.
struct TunedBlock {
  TunedBlock(const FoldedAttention& attention, const FoldedMlp& mlp, const Device& device);

  /// What `run_whole` records of each row: the heads' `hook_z`, and then the MLP's output.
  static Index recorded_floats(const Architecture& model) { return model.blocks.front().mixer_width() + model.d_model; }

  /// The block with all its edges on, where all heads have one input and so share their products. It changes `stream`
  /// [the batch's rows, d_model] and fills `record`, both in only the first `rows` rows.
  void run_whole(const Architecture& model, Index layer, const Batch& batch, const Rotary& rotary, Index rows,
                 const Tensor& stream, const Tensor& record) const;

  std::vector<Reversible> qkv;  ///< in the order of the destinations
  std::vector<Reversible> out;
  /// The same for all heads at once.
  Linear all_qkv, all_out;
  Reversible mlp_in, mlp_out;
  Affine mlp_mean;
  at::ScalarType operands;
};

/// What a norm makes of a centred stream, before its gain and bias.
Tensor normalized_stream(const Tensor& stream, const Architecture& model);

/// Heads differ in their work, so threads take them as they come. `work` may throw.
void for_each_head(const std::vector<Index>& heads, const std::function<void(Index)>& work);

}  // namespace mechgraph
