#pragma once

#include "features/results/run_reader.hpp"
#include "similarity/matching.hpp"

// If the runs differ in `kernel.role-power`, both get the lower one. Past 67 million pairs, a p-value is estimated from
// a feature's 32 nearest candidates and 2,048 random ones.

namespace mechgraph {

struct CompareSettings {
  NullModel null;
  double significance = 0.01;

  Options options();
};

/// The matches of A's items in B, and of B's items in A.
struct BothWays {
  std::vector<Correspondence> of_a;
  std::vector<Correspondence> of_b;
};

/// The features of one finished run matched with those of another by their role graphs alone, and likewise their
/// families. Items are rows of the graphs, and numbers of families.
struct RunMatches {
  /// Refuses what cannot be compared.
  static void check(const RunReader& a, const RunReader& b, const CompareSettings& settings);

  /// Collective. The runs must outlive it.
  RunMatches(const Communicator& comm, const RunReader& first, const RunReader& second,
             const CompareSettings& settings);

  const RunReader* a;
  const RunReader* b;
  Families families_a, families_b;
  BothWays features, families;
  /// The correlation of each feature of A with its match. NaN unless both runs have their activations, on the same
  /// tokens.
  std::vector<float> correlations;
};

}  // namespace mechgraph
