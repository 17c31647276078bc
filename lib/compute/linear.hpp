#pragma once

#include <optional>

#include "compute/onednn.hpp"

namespace mechgraph {

/// A linear layer with fixed weights, held in the form that its device multiplies fastest.
class Linear {
 public:
  /// `weight` [in, out] and `bias` [out] are fp32. `bias` may be undefined.
  Linear(const Tensor& weight, const Tensor& bias, const Device& device);

  Index outputs() const { return outputs_; }

  /// y [rows, out] = epilogue(x [rows, in] W + b), summed in fp32. x has the device's operand type; y that, or fp32.
  void apply(const Tensor& x, const Tensor& y, Epilogue epilogue = Epilogue::none) const;

 private:
  Index outputs_;
  std::optional<PackedMatrix> packed_;
  Tensor weight_;  ///< when not packed
  Tensor bias_;
};

/// y = epilogue(a b), summed in fp32, for matrices that both change. a and b have one type, and may be transposed
/// views.
void multiply(const Device& device, const Tensor& a, const Tensor& b, const Tensor& y,
              Epilogue epilogue = Epilogue::none);

}  // namespace mechgraph
