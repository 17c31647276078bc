#pragma once

#include "engine/model/norm.hpp"
#include "engine/prompts/prompt.hpp"

namespace mechgraph {

/// From the plain model's last stream to a task's metric. Only the answers are unembedded.
class LogitDifference {
 public:
  struct Result {
    Tensor values;    ///< [prompts]
    Tensor gradient;  ///< of each at its own state, [prompts, d_model]
  };

  LogitDifference(const Checkpoint& checkpoint, const Device& device);

  /// `states` [prompts, d_model] is the stream at each prompt's last token.
  Result operator()(Prompts prompts, const Tensor& states) const;

 private:
  Device device_;
  Norm norm_;
  /// [vocabulary, d_model], on the CPU.
  Tensor unembedding_;
  std::optional<double> cap_;
};

}  // namespace mechgraph
