#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// The merge rules of byte-pair encoding.
class Merges {
 public:
  /// Rules are added by falling priority.
  void add(TokenId left, TokenId right, TokenId merged);

  /// Merges the best-ranked pair, the leftmost on a tie, until none is left. A word may be long.
  void apply(std::vector<TokenId>& word) const;

 private:
  struct Rule {
    std::int32_t rank;
    TokenId merged;
  };
  const Rule* find(TokenId left, TokenId right) const;
  template <typename Queue>
  void apply_with(std::vector<TokenId>& word) const;

  std::unordered_map<std::uint64_t, Rule> rules_;
  std::int32_t added_ = 0;
};

}  // namespace mechgraph
