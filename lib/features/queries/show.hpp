#pragma once

#include <string>

#include "features/results/run_reader.hpp"

namespace mechgraph {

struct ShowSettings {
  /// By default `role`, if the run has that map.
  std::string kernel;
  Index contexts = 10;
  Index neighbors = 10;
  std::optional<Index> family;

  Options options();
};

// Both read only what they show. Neither needs MPI.

/// What a feature fires on, its logits, its contexts over its whole range, its roles, its family, and its neighbours
/// with what makes each one similar. `notes` says how to get what the run lacks.
Json describe_feature(const RunReader& run, Index feature, const ShowSettings& settings);

/// A family's name and members, and the strongest context of the most typical ones.
Json describe_family(const RunReader& run, Index family, const ShowSettings& settings);

}  // namespace mechgraph
