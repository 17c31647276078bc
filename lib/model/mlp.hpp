#pragma once

#include <optional>
#include <vector>

#include "compute/linear.hpp"
#include "model/weights.hpp"

namespace mechgraph {

/// A block's MLP, or its experts with their router.
class Mlp {
 public:
  /// Reused from call to call, and shared by the blocks. Both have the operand type.
  struct Memory {
    Buffer hidden, up;
  };

  Mlp(const Checkpoint& checkpoint, Index layer, const BlockWeights& block, const Device& device);

  /// `x` [tokens, d_model] has the operand type, and `y` of the same shape is fp32.
  void apply(const Tensor& x, const Tensor& y, Memory& memory) const;

 private:
  struct Dense {
    Dense(const MlpWeights& weights, const Device& device);

    Linear in, out;
    std::optional<Linear> up;
  };

  void apply_dense(const Dense& dense, const Tensor& x, const Tensor& y, Memory& memory) const;
  void apply_experts(const Linear& router, const Tensor& x, const Tensor& y, Memory& memory) const;

  Epilogue activation_;
  Index experts_per_token_;
  bool normalizes_routing_;
  /// One, unless there is a router.
  std::vector<Dense> experts_;
  std::optional<Linear> router_;
};

}  // namespace mechgraph
