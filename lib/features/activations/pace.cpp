#include "features/activations/pace.hpp"

#include <algorithm>

namespace mechgraph {

Index Pace::next_round_tokens(Index tokens, double seconds, Index bytes) const {
  if (round_tokens || !overlaps) return first_round_tokens();
  const double factor = std::min({60 / seconds, 1e9 / static_cast<double>(bytes), 8.0});
  return std::max(static_cast<Index>(factor * static_cast<double>(tokens)), first_round_tokens());
}

}  // namespace mechgraph
