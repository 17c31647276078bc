#pragma once

#include <utility>
#include <vector>

#include "features/graphs/graph.hpp"

namespace mechgraph {

/// Counts of tokens, in a table that is reused: emptying it costs only what was put in.
class Tally {
 public:
  explicit Tally(Index vocabulary_size) : counts_(vocabulary_size) {}

  void add(TokenId token, std::int32_t amount = 1) {
    if (counts_[token] == 0) seen_.push_back(token);
    counts_[token] += amount;
  }
  std::int32_t operator[](TokenId token) const { return counts_[token]; }

  /// The tokens in order of first appearance. Leaves the tally empty.
  std::vector<Node> take() {
    std::vector<Node> nodes;
    nodes.reserve(seen_.size());
    for (const TokenId token : seen_) nodes.push_back({token, std::exchange(counts_[token], 0)});
    seen_.clear();
    return nodes;
  }

 private:
  std::vector<std::int32_t> counts_;
  std::vector<TokenId> seen_;
};

}  // namespace mechgraph
