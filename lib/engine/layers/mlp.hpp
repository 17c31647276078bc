#pragma once

#include "engine/compute/linear.hpp"
#include "engine/layers/pass_state.hpp"
#include "engine/layers/weights.hpp"
#include "engine/spec/block_spec.hpp"

namespace mechgraph {

/// A dense MLP, or one expert.
class Mlp {
 public:
  Mlp(const MlpSpec& spec, const MlpWeights& weights, const Device& device, Passes passes);

  /// `x` [tokens, d_model] has the operand type, and `y` of the same shape is fp32. Unless `slopes` is null, it gets
  /// those of the activation, which are all that a backward pass needs.
  void forward(const Tensor& x, const Tensor& y, Workspace& workspace, Tensor* slopes) const;
  /// From the gradient of y to that of x, both [targets, tokens, d_model].
  Tensor backward(const Tensor& slopes, const Tensor& gradient) const;

 private:
  MlpSpec spec_;
  Linear in_, out_;
  std::optional<Linear> up_;
};

}  // namespace mechgraph
