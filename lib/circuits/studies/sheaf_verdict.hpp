#pragma once

#include <string>
#include <vector>

#include "circuits/results/study_results.hpp"

namespace mechgraph {

/// What `uniqueness` has measured, all on the test prompts.
struct Evidence {
  struct Sheaf {
    double accuracy;
    /// The accuracy under `control_ablation`.
    double control_accuracy;
  };
  struct Pair {
    std::size_t a, b;
    double iou, chance_iou;
  };

  Index items = 0;
  double full_accuracy = 0;
  double empty_accuracy = 0;
  /// NaN for sheaves whose files do not record it.
  double constant_accuracy = 0;
  std::vector<Sheaf> sheaves;
  std::vector<Pair> pairs;
  /// The accuracy that a search for the wrong answers reached on those answers.
  double swapped_accuracy = 0;
  std::string control_ablation;
  double control_empty_accuracy = 0;
};

UniquenessVerdict judge(const Evidence& evidence);

}  // namespace mechgraph
