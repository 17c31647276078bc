#pragma once

#include "circuits/studies/searches.hpp"

namespace mechgraph {

/// So many forward passes of a prompt. A backward pass counts as one too.
struct Workload {
  ExperimentSettings experiment;
  double passes = 0;
  Index runs = 0;
};

/// With the scoring of its circuits.
Workload workload_of(const DiscoverSettings& search);

struct StudyCost {
  Index runs = 0;
  double flop = 0;
  /// Of the models, tasks and excluded edges.
  std::string fingerprint;

  std::string description() const;
};

/// Collective. Fetches and checks the inputs of all, without loading weights.
StudyCost check_workloads(const Communicator& comm, const std::vector<Workload>& workloads);

}  // namespace mechgraph
