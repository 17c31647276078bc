#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Tokens that are found in a text before it is cut into words, such as GPT-NeoX's runs of spaces. The leftmost wins,
/// and there the longest.
class AddedTokens {
 public:
  void add(std::string_view text, TokenId id);

  /// Appends those in `text` to `tokens`, and in between visits the stretches that are not empty.
  void split(std::string_view text, std::vector<TokenId>& tokens,
             const std::function<void(std::string_view)>& visit) const;

 private:
  /// Of a trie.
  struct Node {
    std::optional<TokenId> id;
    std::map<char, std::size_t> children;
  };

  std::vector<Node> nodes_{1};
  std::array<bool, 256> is_first_byte_{};
};

}  // namespace mechgraph
