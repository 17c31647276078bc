#pragma once

#include "engine/model/transformer.hpp"

// The Jacobian lens reads a vector at a hook through J: the mean, over texts and over their positions t, of the sum
// over t' >= t of the derivative of the last block's stream at t' by the hook's activations at t.

namespace mechgraph {

/// A text's first positions, whose activations are unlike all others, count in neither t nor t'. Nor does its last.
inline constexpr Index lens_skipped_positions = 16;

/// What one text adds to the lens's means. All is on the host.
struct TextJacobians {
  /// For each hook, some rows of its matrix [d_model, the hook's width].
  std::vector<Tensor> matrices;
  /// The point around which the model is made linear: the mean activations at each hook, and then the mean last stream.
  std::vector<Tensor> centres;
};

/// The model has all its blocks and Passes::both. A backward pass takes `targets` of the `rows`, and on a CPU each
/// thread makes passes of its own. The text has at least two tokens after the skipped ones.
TextJacobians jacobians_of_text(Transformer& model, std::span<const TokenId> text, const std::vector<Hook>& hooks,
                                Range rows, Index targets);

}  // namespace mechgraph
