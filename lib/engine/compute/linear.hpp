#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// A backward pass needs each layer's transpose too, which on a CPU doubles the weights that are held.
enum class Passes { forward, both };

inline Index bytes_per_weight(const Device& device, Passes passes) {
  return passes == Passes::both ? device.traits().reversible_weight_bytes : device.traits().weight_bytes;
}

/// A linear layer with fixed weights.
class Linear {
 public:
  /// `weight` [in, out] and `bias` [out] are fp32. `bias` may be undefined.
  Linear(const Tensor& weight, const Tensor& bias, const Device& device, Passes passes = Passes::forward)
      : inputs_(weight.size(0)), outputs_(weight.size(1)), operand_type_(operand_type(device)) {
    const std::unique_ptr<const Ops> ops = device.ops();
    const Tensor held = ops->placed(weight);
    product_ = ops->linear({held, bias});
    if (passes == Passes::both) transposed_ = ops->linear({held.t(), {}});
  }
  Linear(const Affine& weights, const Device& device, Passes passes)
      : Linear(weights.weight, weights.bias, device, passes) {}

  Index outputs() const { return outputs_; }
  /// As `Product` says.
  void apply(const Tensor& x, const Tensor& y, Epilogue epilogue = Epilogue::none) const { product_(x, y, epilogue); }
  /// From [..., in] to [..., out] in fp32.
  Tensor operator()(const Tensor& x) const { return through(product_, x, outputs_); }

  // These two need Passes::both.

  /// The product with the transpose, without the bias.
  void apply_transposed(const Tensor& x, const Tensor& y) const { transposed_(x, y, Epilogue::none); }
  /// From the gradient of the output [..., out] to that of the input [..., in]. Both are fp32.
  Tensor backward(const Tensor& gradient) const { return through(transposed_, gradient, inputs_); }

 private:
  Tensor through(const Product& product, const Tensor& x, Index width) const {
    Shape shape = x.sizes().vec();
    shape.back() = width;
    Tensor result = x.new_empty(shape, at::kFloat);
    product(x.reshape({-1, x.size(-1)}).to(operand_type_).contiguous(), result.view({-1, width}), Epilogue::none);
    return result;
  }

  Index inputs_, outputs_;
  at::ScalarType operand_type_;
  Product product_, transposed_;
};

}  // namespace mechgraph
