#pragma once

#include "engine/compute/int16_rows.hpp"
#include "engine/compute/ops.hpp"

namespace mechgraph {

/// The right operand of a product in 16-bit integers, in the layout that this CPU's kernel reads. Called inside a
/// parallel region, its functions keep to the calling thread. A row's result does not depend on the other rows.
class Int16Matrix {
 public:
  /// `matrix` [in, out] is fp32, with any strides.
  explicit Int16Matrix(const Tensor& matrix);

  /// y [rows, out] = epilogue(x this + bias), in fp32. Rows of y may be strided; `bias` may be undefined. y may be
  /// narrower, and then gets the columns from `first_column` on, which is a multiple of 32.
  void multiply(const Int16Rows& x, const Tensor& bias, const Tensor& y, Epilogue epilogue,
                Index first_column = 0) const;

 private:
  Int16Blocks blocks_;
  /// A *panel* is as many columns as two registers have lanes. These are [panels, blocks, pairs, columns] and
  /// [panels, blocks, columns].
  Tensor pairs_, steps_;
};

}  // namespace mechgraph
