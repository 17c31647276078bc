#pragma once

#include "features/graphs/excerpts.hpp"
#include "features/graphs/tally.hpp"

namespace mechgraph {

// `tally` is scratch space, empty before and after.

/// The `count` commonest tokens of the windows.
std::vector<Node> commonest_tokens(const std::vector<Window>& windows, Index count, Tally<Node>& tally);

/// The weight of a and b is the sum over windows of count(a) x count(b).
std::vector<Edge> cooccurrence_edges(const std::vector<Window>& windows, const std::vector<Node>& nodes,
                                     Index min_weight, Tally<Node>& tally);

struct Arc {
  std::int32_t from;
  std::int32_t to;
  std::int32_t weight;
};

/// Arcs from the token that comes first to the one that follows. Each direction must reach `min_weight` alone.
std::vector<Arc> arcs_in_text_order(const std::vector<Edge>& edges, Index min_weight);

}  // namespace mechgraph
