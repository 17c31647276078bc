#pragma once

#include "features/results/run_reader.hpp"

namespace mechgraph {

struct StudySettings {
  std::vector<std::string> kernels = kernel_names();
  Index resamples = 200;
  Index permutations = 999;
  /// Empty for those of the run's corpus.
  std::vector<Path> treebanks;
  std::string label_field = "upos";
  MovedWeights moved;

  Options options();
};

/// A hash of all that a study of this run depends on, but for the labels on words.
std::string study_fingerprint(const RunReader& run, StudySettings settings);

/// Whether a study's result is of this run as it is now. Unset for a result of release 0.1.0 that had options of its
/// own.
std::optional<bool> is_study_of(const RunReader& run, const Json& result);

}  // namespace mechgraph
