#pragma once

#include "compute/ops.hpp"

namespace mechgraph {

/// A linear layer with fixed weights.
class Linear {
 public:
  /// `weight` [in, out] and `bias` [out] are fp32. `bias` may be undefined.
  Linear(const Tensor& weight, const Tensor& bias, const Device& device)
      : outputs_(weight.size(1)), product_(device.ops()->linear({weight, bias})) {}

  Index outputs() const { return outputs_; }
  /// As `Product` says.
  void apply(const Tensor& x, const Tensor& y, Epilogue epilogue = Epilogue::none) const { product_(x, y, epilogue); }

 private:
  Index outputs_;
  Product product_;
};

}  // namespace mechgraph
