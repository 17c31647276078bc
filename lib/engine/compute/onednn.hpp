#pragma once

#include <memory>

#include "engine/compute/ops.hpp"

namespace dnnl {
struct memory;  // NOLINT(readability-identifier-naming)
}

namespace mechgraph {

/// Whether oneDNN has fast kernels for operands of this type on this CPU.
bool onednn_supports(at::ScalarType type);

/// oneDNN compiles a kernel for each shape of a product, and keeps the last 1,024. This makes it keep just enough for
/// one batch, for work in which the next batch has another number of rows.
void keep_few_onednn_kernels();

/// A matrix [in, out], reordered once into the layout that oneDNN's kernels read.
class PackedMatrix {
 public:
  PackedMatrix() = default;
  explicit PackedMatrix(const Tensor& matrix);

  /// y [rows, out] = epilogue(x [rows, in] x this + bias). Rows of x and y may be strided; `bias` may be undefined.
  /// Called inside a parallel region, it keeps to the calling thread.
  void multiply(const Tensor& x, const Tensor& bias, const Tensor& y, Epilogue epilogue) const;

 private:
  std::shared_ptr<dnnl::memory> packed_;
};

/// As PackedMatrix::multiply, for a right operand that changes. Either operand may be a transposed view.
void onednn_multiply(const Tensor& a, const Tensor& b, const Tensor& y, Epilogue epilogue);

}  // namespace mechgraph
