#pragma once

#include <optional>

#include "base/types.hpp"

// On a GPU a batch has up to 32,768 tokens, out of a fixed run of 16 shards, so it does not depend on the ranks. A
// dictionary without TopK gets a fixed room for a batch's codes, and a batch that outgrows it is computed again.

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
  /// Without `round_tokens`: the size of the first round, which no later one falls below.
  Index least_tokens = 65'536;

  /// This pace, for a model whose blocks are read once for every `tokens` tokens, each of whose codes take
  /// `code_bytes`.
  Pace in_turn(Index tokens, Index code_bytes) const;

  Index first_round_tokens() const { return round_tokens.value_or(least_tokens); }
  /// The next round's size, after a rank has encoded `tokens` in `seconds`, into `bytes` that it must hold. A CPU keeps
  /// its rounds as they are. A GPU's grow to last about a minute, so that parts are few, or until they hold 1 GB.
  Index next_round_tokens(Index tokens, double seconds, Index bytes) const;
};

}  // namespace mechgraph
