#include "features/activations/pace.hpp"

#include <algorithm>

#include "load/corpus/token_stream.hpp"

namespace mechgraph {
namespace {

constexpr Index most_round_bytes = 1'000'000'000;

}  // namespace

Pace Pace::in_turn(Index tokens, Index code_bytes) const {
  Pace pace = *this;
  if (overlaps) {
    // The last reading of a round serves fewer tokens, so a round should take several.
    pace.least_tokens = std::max(least_tokens, std::min(4 * tokens, most_round_bytes / code_bytes));
  } else {
    // A CPU's codes count against its budget, so a round takes one reading. It ends with a whole segment, and should
    // have one for nearly every rank.
    pace.round_tokens = std::min(first_round_tokens(), std::max(tokens - segment_tokens, 3 * segment_tokens / 4));
  }
  return pace;
}

Index Pace::next_round_tokens(Index tokens, double seconds, Index bytes) const {
  if (round_tokens || !overlaps) return first_round_tokens();
  const double factor = std::min({60 / seconds, most_round_bytes / static_cast<double>(bytes), 8.0});
  return std::max(static_cast<Index>(factor * static_cast<double>(tokens)), first_round_tokens());
}

}  // namespace mechgraph
