#pragma once

#include "engine/model/weights.hpp"

namespace mechgraph {

/// x / sqrt(mean(x^2) + epsilon), over the last dimension.
Tensor rms_normalized(const Tensor& x, double epsilon);

/// A layer norm or an RMS norm, as the architecture has them.
class Norm {
 public:
  /// What a backward pass needs: the result without gain and bias, and the factor [..., 1] that made it.
  struct Record {
    Tensor normalized, scale;
  };

  /// With undefined weights, it must not be applied.
  Norm(const Affine& weights, const Architecture& architecture, const Device& device);

  /// Over the last dimension of x, which is fp32. A scale that the record already has is used as it is.
  Tensor operator()(const Tensor& x, Record* record = nullptr) const;
  /// The same without gain and bias.
  Tensor normalized(const Tensor& x) const;
  const Tensor& gain() const { return weights_.weight; }

  /// From the gradient of the result to that of x. It may have more leading dimensions than x. If `is_frozen`, the
  /// factor counts as a constant.
  Tensor backward(const Record& record, const Tensor& gradient, bool is_frozen = false) const {
    return normalized_backward(record, gradient.mul(gain()), is_frozen);
  }
  /// The same from the gradient of `normalized`.
  Tensor normalized_backward(const Record& record, const Tensor& gradient, bool is_frozen) const;

 private:
  Affine weights_;
  double epsilon_;
  bool is_rms_;
};

}  // namespace mechgraph
