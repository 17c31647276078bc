#pragma once

#include <optional>
#include <vector>

#include "engine/compute/linear.hpp"
#include "engine/model/weights.hpp"

namespace mechgraph {

/// A block's MLP, or its experts with their router.
class Mlp {
 public:
  /// Reused from call to call, and shared by the blocks. Both have the operand type.
  struct Memory {
    Buffer hidden, up;
  };

  /// What a backward pass needs.
  struct Record {
    struct Expert {
      /// Of the activation, as `activate_with_slopes` leaves them. Undefined if no token went here.
      Tensor slopes;
      /// With a router: the places in `chosen` that name this expert, and its outputs there before their weights.
      Tensor choices, outputs;
    };
    std::vector<Expert> experts;
    /// With a router: [tokens, experts], and twice [tokens, experts a token].
    Tensor probabilities, weights, chosen;
    /// The tokens that all of this is of, if not of all.
    Tensor rows;
  };

  Mlp(const Checkpoint& checkpoint, Index layer, const BlockWeights& block, const Device& device, Passes passes);

  /// `x` [tokens, d_model] has the operand type, and `y` of the same shape is fp32. If `rows` is defined, `y` is 0 in
  /// all others.
  void apply(const Tensor& x, const Tensor& rows, const Tensor& y, Memory& memory, Record* record) const;
  /// From the gradient of y to that of x, both [targets, tokens, d_model].
  Tensor backward(const Record& record, const Tensor& gradient) const;

 private:
  struct Dense {
    Dense(const MlpWeights& weights, const Device& device, Passes passes);

    Tensor backward(const Tensor& slopes, const Tensor& gradient) const;

    Linear in, out;
    std::optional<Linear> up;
  };

  void apply_to_all(const Tensor& x, const Tensor& y, Memory& memory, Record* record) const;
  Tensor backward_of_all(const Record& record, const Tensor& gradient) const;
  /// Returns the slopes, if it `keeps_slopes`.
  Tensor apply_dense(const Dense& dense, const Tensor& x, const Tensor& y, Memory& memory, bool keeps_slopes) const;
  void apply_experts(const Linear& router, const Tensor& x, const Tensor& y, Memory& memory, Record* record) const;

  Architecture architecture_;
  /// One, unless there is a router.
  std::vector<Dense> experts_;
  std::optional<Linear> router_;
};

}  // namespace mechgraph
