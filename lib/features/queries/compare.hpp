#pragma once

#include "base/json.hpp"
#include "base/options.hpp"
#include "similarity/matching.hpp"
#include "storage/own_files.hpp"

namespace mechgraph {

struct CompareSettings {
  NullModel null;
  double significance = 0.01;

  Options options();
};

/// Collective. Matches the features of one finished run with those of another by their role graphs alone, and likewise
/// their families. Writes a row for each feature of A to `out`, and one for each family beside it, as
/// NAME.families.csv. Returns the counts, on the root.
Json compare_runs(const Communicator& comm, const Path& run_a, const Path& run_b, const CompareSettings& settings,
                  const Destination& out);

}  // namespace mechgraph
