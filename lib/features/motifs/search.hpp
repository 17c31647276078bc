#pragma once

#include "features/motifs/sample.hpp"

namespace mechgraph {

struct FoundMotif {
  Rules rules;
  /// The strata of the sample under `rules`.
  std::vector<Stratum> strata;
};

/// Adds, again and again, the item that most lowers the squared error: to any condition of any rule, or as a new rule.
FoundMotif search_motif(const MotifSample& sample, Index most_items);

}  // namespace mechgraph
