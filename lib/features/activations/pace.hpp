#pragma once

#include <optional>

#include "base/types.hpp"

namespace mechgraph {

/// How a collection feeds its device.
struct Pace {
  /// The tokens that each rank encodes between two parts, and so the most that an interruption loses. If unset,
  /// `first_round_tokens` and `next_round_tokens` decide.
  std::optional<Index> round_tokens;
  /// See `RoundShape`.
  Index joined_shards = 0;
  /// A round is encoded on another thread, while the one before it is written and the one after it is tokenised.
  bool overlaps = false;

  Index first_round_tokens() const { return round_tokens.value_or(65'536); }
  /// The next round's size, after a rank has encoded `tokens` in `seconds`, into `bytes` that it must hold. A CPU keeps
  /// its rounds as they are. A GPU's grow to last about a minute, so that parts are few, or until they hold 1 GB.
  Index next_round_tokens(Index tokens, double seconds, Index bytes) const;
};

}  // namespace mechgraph
