#pragma once

#include "engine/compute/tensors.hpp"
#include "engine/spec/mixer_spec.hpp"

namespace mechgraph {

/// Rotary position embedding for the tokens of one batch.
class Rotary {
 public:
  /// `positions` [tokens], integers. Without frequencies, rotating does nothing.
  Rotary(const RotarySpec& spec, const Tensor& positions);

  /// `x` is [..., the batch's first tokens, any number of heads, d_head].
  Tensor rotated(const Tensor& x) const { return turned(x, 1); }
  /// In place.
  void rotate(const Tensor& x) const { x.copy_(turned(x, 1)); }
  /// The transpose, which a gradient needs.
  void rotate_back(const Tensor& x) const { x.copy_(turned(x, -1)); }

 private:
  Tensor turned(const Tensor& x, double direction) const;

  Tensor cos_;  ///< [tokens, 1, frequencies]
  Tensor sin_;
};

}  // namespace mechgraph
