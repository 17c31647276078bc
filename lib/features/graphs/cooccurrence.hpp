#pragma once

#include "features/graphs/excerpts.hpp"
#include "features/graphs/tally.hpp"

namespace mechgraph {

// `tally` is scratch space, empty before and after.

/// The `count` commonest tokens of the windows.
std::vector<Node> commonest_tokens(const std::vector<Window>& windows, Index count, Tally& tally);

/// The weight of a and b is the sum over windows of count(a) x count(b).
std::vector<Edge> cooccurrence_edges(const std::vector<Window>& windows, const std::vector<Node>& nodes,
                                     Index min_weight, Tally& tally);

}  // namespace mechgraph
