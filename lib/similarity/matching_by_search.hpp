#pragma once

#include "similarity/matching.hpp"

namespace mechgraph {

/// Collective. As `best_matches` both ways, in time that grows with the items and not with their pairs.
///
/// An item's match is the best of its nearest neighbours on the other side, and of those that have it among theirs. No
/// decoys are drawn. The facets of a decoy are independent, so the chance that one is as similar follows from the
/// distribution of each facet's similarity, which the neighbours and a sample of the other candidates give.
std::array<std::vector<BestMatch>, 2> match_by_search(const Communicator& comm, const FeatureMap& a,
                                                      const FeatureMap& b, const NullModel& null);

}  // namespace mechgraph
