#pragma once

#include <utility>
#include <vector>

#include "features/graphs/graph.hpp"

namespace mechgraph {

/// Counts of tokens, in a table that is reused: emptying it costs only what was put in. An `Entry` has a token and its
/// count.
template <typename Entry>
class Tally {
 public:
  using Count = decltype(Entry::count);

  explicit Tally(Index vocabulary_size) : counts_(vocabulary_size) {}

  /// `amount` is positive.
  void add(TokenId token, Count amount = 1) {
    if (counts_[token] == 0) seen_.push_back(token);
    counts_[token] += amount;
  }

  Count operator[](TokenId token) const { return counts_[token]; }

  /// The tokens in order of first appearance. Leaves the tally empty.
  std::vector<Entry> take() {
    std::vector<Entry> entries;
    entries.reserve(seen_.size());
    for (const TokenId token : seen_) entries.push_back({token, std::exchange(counts_[token], 0)});
    seen_.clear();
    return entries;
  }

 private:
  std::vector<Count> counts_;
  std::vector<TokenId> seen_;
};

}  // namespace mechgraph
