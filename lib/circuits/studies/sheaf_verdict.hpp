#pragma once

#include <string>
#include <vector>

#include "circuits/results/study_results.hpp"

// A sheaf works if it is within 5 points of the full model and above a constant answer. Under the other ablation it
// must also beat the empty circuit there. The uniqueness is (IoU - chance) / (1 - chance) for the least alike pair that
// works, with chance given the layers.
//
// The verdict is "task-not-done" if the full model's interval reaches down to a constant answer, and "undecided" if
// fewer than two sheaves work. A uniqueness of 0.5 or more is "unique", and less is "many". These become "unique-mask"
// and "many-masks" if the search for the wrong answers works too, or if fewer than two sheaves work under the other
// ablation.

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
