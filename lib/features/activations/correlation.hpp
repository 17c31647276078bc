#pragma once

#include <optional>
#include <vector>

#include "features/activations/reader.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// One side of pairs of features.
struct Correlated {
  ActivationReader* activations;
  /// By feature id: about its highest activation, and 0 for a feature that is in no pair.
  std::vector<float> peaks;
};

struct FeaturePair {
  FeatureId a, b;
};

/// Collective. For each pair, the Pearson correlation of its features over all positions; NaN where one never varies.
/// The pairs come by rising `a`. None if the two sides have other tokens. Values are rounded to 2^-16 of their peak, so
/// that the sums are exact on any ranks.
std::optional<std::vector<float>> correlate(const Communicator& comm, const Correlated& a, const Correlated& b,
                                            const std::vector<FeaturePair>& pairs);

}  // namespace mechgraph
