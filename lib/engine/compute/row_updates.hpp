#pragma once

#include "engine/compute/tensors.hpp"

namespace mechgraph {

// The parts of training that pass over all weights. libtorch would read each matrix several times, so on a CPU these
// finish a row while it is in cache. All matrices are fp32 and contiguous.

/// As `sum_rows`, into `out`.
void sum_rows_into(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights,
                   const Tensor& out);

/// The arrays of one step of Adam, all of one shape, [rows, n].
struct AdamArrays {
  Tensor weights, gradient, first_moment, second_moment;
};

/// A step of Adam, which `steps` counts already. With `keeps_unit_rows`, Adam does not see the part of the gradient
/// along a row, and the row is normalised afterwards. The gradient may be changed.
void adam_step(const AdamArrays& arrays, const Tensor& steps, double rate, bool keeps_unit_rows);

}  // namespace mechgraph
