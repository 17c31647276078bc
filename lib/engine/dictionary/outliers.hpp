#pragma once

#include "engine/compute/tensors.hpp"

// A dictionary from `train` has not learnt outliers, so none of its features fires there. Any other dictionary's
// features are stored there as its library gives them.

namespace mechgraph {

/// Which of a batch's tokens, by the lengths [tokens] of their activations, are no outliers. An outlier is over 8 times
/// as long as the batch's median, as the token on which a model rests its attention is, most often the first of a row
/// without BOS. A few of those hold nearly all of the variance.
inline Tensor are_ordinary(const Tensor& lengths) {
  constexpr double longest_ordinary = 8;
  // A length that is not finite stays in, to be refused.
  return lengths.gt(lengths.median().mul(longest_ordinary)).logical_and(lengths.isfinite()).logical_not();
}

/// Which of a transcoder's tokens are no outliers, neither as inputs nor as targets.
inline Tensor are_ordinary(const Tensor& inputs, const Tensor& targets) {
  return are_ordinary(inputs.norm(2, 1)).logical_and(are_ordinary(targets.norm(2, 1)));
}

}  // namespace mechgraph
