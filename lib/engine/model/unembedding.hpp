#pragma once

#include "engine/compute/linear.hpp"
#include "engine/model/norm.hpp"

namespace mechgraph {

/// From the stream after the last block to the model's prediction of the next token.
class Unembedding {
 public:
  Unembedding(const Checkpoint& checkpoint, const Device& device);

  /// What it holds on the device.
  static Index weight_bytes(const Architecture& model, const Device& device) {
    return model.d_model * model.vocabulary * device.traits().weight_bytes;
  }

  /// From [tokens, d_model] to [tokens, vocabulary], in fp32.
  Tensor log_probabilities(const Tensor& stream) const;

 private:
  Norm norm_;
  Linear logits_;
  std::optional<double> cap_;
  at::ScalarType operand_type_;
};

}  // namespace mechgraph
