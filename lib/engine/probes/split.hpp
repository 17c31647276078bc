#pragma once

#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Places among a task's texts.
struct ProbeSplit {
  /// Up to 1,024 texts to train on, half of them positive, and up to 2,000 more of each class to test on. The draws are
  /// those of sae-probes, so a balanced task with the same seed has the same training texts in the same order.
  static ProbeSplit of(const std::vector<bool>& is_positive, Index seed);

  std::vector<Index> train, test;
};

}  // namespace mechgraph
