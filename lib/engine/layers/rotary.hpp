#pragma once

#include "engine/compute/tensors.hpp"
#include "engine/spec/mixer_spec.hpp"

namespace mechgraph {

/// Rotary position embedding for the tokens of one batch.
class Rotary {
 public:
  /// `positions` [tokens], integers. Without frequencies, rotating does nothing.
  Rotary(const RotarySpec& spec, const Tensor& positions, const Device& device);

  /// `x` is [the batch's first tokens, any number of heads, d_head], or has one more dimension in front. Autograd can
  /// differentiate this one.
  Tensor rotated(const Tensor& x) const;
  /// In place.
  void rotate(const Tensor& x) const { turn(x, 1); }
  /// The transpose, which a gradient needs.
  void rotate_back(const Tensor& x) const { turn(x, -1); }

 private:
  /// The two halves that turn, and the cosines and sines of x's tokens.
  std::array<Tensor, 4> parts_of(const Tensor& x) const;
  void turn(const Tensor& x, float direction) const;

  /// In fp32 a CPU keeps to libtorch's operations, and so to the bits of stored results.
  bool has_own_kernel_;
  Tensor cos_;  ///< [tokens, 1, frequencies]
  Tensor sin_;
};

}  // namespace mechgraph
