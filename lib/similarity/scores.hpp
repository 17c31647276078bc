#pragma once

#include <optional>

#include "similarity/labels.hpp"

namespace mechgraph {

/// Both as scikit-learn's; NMI divides by the arithmetic mean of the entropies.
double adjusted_rand_index(const Labels& a, const Labels& b);
double normalized_mutual_information(const Labels& a, const Labels& b);
/// As scikit-learn's: the mutual information beyond what groups of these sizes share by chance, so that chance gives 0.
double adjusted_mutual_information(const Labels& a, const Labels& b);

/// For each group of `a`, its intersection over union with the group of `b` for which that is highest.
std::vector<double> best_overlaps(const Labels& a, const Labels& b);

/// How well clusters agree with known types.
struct Purity {
  struct Cluster {
    Index size = 0;
    /// The commonest type, the lower one on a tie, and how many items have it.
    std::int32_t type = 0;
    Index of_type = 0;

    double purity() const { return size == 0 ? 0 : static_cast<double>(of_type) / size; }
  };
  struct Means {
    double unweighted;
    double weighted;  ///< by size
  };

  std::vector<Cluster> clusters;
  /// The share of items that have their cluster's type.
  double overall = 0;
  /// The share of the commonest type, which any clustering reaches.
  double floor = 0;

  /// The mean purity of the clusters of this type, if there are any.
  std::optional<Means> of_type(std::int32_t type) const;
};

Purity purity(const Labels& clusters, const Labels& types);

}  // namespace mechgraph
