#pragma once

#include "model/weights.hpp"

namespace mechgraph {

class LayerNorm {
 public:
  LayerNorm(const Affine& weights, double epsilon, const Device& device);

  /// x [rows, d_model] is fp32; y is fp32 or bf16. Both are contiguous.
  void apply(const Tensor& x, const Tensor& y) const;

 private:
  Affine weights_;
  double epsilon_;
};

}  // namespace mechgraph
