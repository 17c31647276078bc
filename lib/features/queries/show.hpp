#pragma once

#include "base/json.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

struct ShowSettings {
  /// By default `role`, if the run has that map.
  std::string kernel;
  Index contexts = 10;
  Index neighbors = 10;

  Options options();
};

/// A feature's strongest contexts, its roles, its family, and its neighbours with what makes each one similar. It reads
/// only what it shows. Needs no MPI.
Json describe_feature(const RunReader& run, Index feature, const ShowSettings& settings);

/// The same for a terminal. The corpus's text is quoted, with escapes for all that is not printable.
std::string format_feature(const Json& description);

}  // namespace mechgraph
