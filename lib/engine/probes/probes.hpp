#pragma once

#include "engine/codes/codes.hpp"
#include "engine/compute/tensors.hpp"

// Classifiers of texts, by the protocol of sae-probes (Kantamneni et al. 2025). Each returns its score for every test
// text. The strength of its penalty is the one of ten that does best on training texts that are held back.

namespace mechgraph {

/// Rows of a table of texts, which may repeat.
struct ProbeRows {
  std::vector<Index> train, test;
  /// For each of `train`.
  std::vector<bool> is_positive;
};

/// The `count` features whose means differ most between the classes, in units of their mean nonzero value.
std::vector<FeatureId> most_telling_features(const SparseCodes& codes, const ProbeRows& rows, Index count);

/// On a few features, with an L1 penalty.
std::vector<double> probe_features(const SparseCodes& codes, std::span<const FeatureId> features,
                                   const ProbeRows& rows);
/// On all dimensions of `activations` [texts, width], with an L2 penalty.
std::vector<double> probe_activations(const Tensor& activations, const ProbeRows& rows);
/// On which words a text has, by their ids, with an L2 penalty. Rare words weigh more, and each text has length 1.
std::vector<double> probe_words(const Ragged<TokenId>& words, const ProbeRows& rows);

}  // namespace mechgraph
