#pragma once

#include "model/weights.hpp"

namespace mechgraph {

/// x / sqrt(mean(x^2) + epsilon), over the last dimension.
Tensor rms_normalized(const Tensor& x, double epsilon);

/// A layer norm or an RMS norm, as the architecture has them.
class Norm {
 public:
  /// With undefined weights, it must not be applied.
  Norm(const Affine& weights, const Architecture& architecture, const Device& device);

  /// Over the last dimension of x, which is fp32.
  Tensor operator()(const Tensor& x) const;
  /// The same without gain and bias.
  Tensor normalized(const Tensor& x) const;
  const Tensor& gain() const { return weights_.weight; }

 private:
  Affine weights_;
  double epsilon_;
  bool is_rms_;
};

}  // namespace mechgraph
