#pragma once

#include "base/ragged.hpp"
#include "engine/prompts/prompt.hpp"

namespace mechgraph {

/// Prompts as a tree of tokens, a row for each: there is no padding, and a shared beginning is computed once. That is
/// exact, since all prompts of a batch have the same gates.
struct Batch {
  /// With `with_corrupt`, prompts share rows only as far as their corrupt versions agree too.
  Batch(Prompts prompts, bool with_corrupt);

  Index rows() const { return std::ssize(tokens); }
  /// For each row, the number of prompts that have it.
  std::vector<float> uses() const;

  std::vector<TokenId> tokens;
  std::vector<TokenId> corrupt;
  std::vector<Index> positions;
  /// The rows that each row attends to, from the first token to itself.
  Ragged<Index> contexts;
  /// The number of rows at which a prompt ends. They come first, and only they need the last layer's queries and MLP.
  Index final_rows = 0;
  /// For each prompt, the row at which it ends.
  std::vector<Index> ends;
};

/// Runs of consecutive prompts, each within `max_rows` unless one prompt alone is longer.
std::vector<Range> cut_into_batches(Prompts prompts, bool with_corrupt, Index max_rows);

}  // namespace mechgraph
