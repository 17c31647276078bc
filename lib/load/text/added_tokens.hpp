#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

struct AddedToken {
  TokenId id;
  bool is_special = false;
  /// Whether it swallows the white space before it, and after it.
  bool strips_left = false, strips_right = false;
};

/// What becomes of a special token, such as <|endoftext|>, that is typed in a text: its id, as in transformers, or the
/// tokens that spell it.
enum class SpecialTokens { parse, literal };

/// Tokens that are found in a text before it is cut into words, such as turn markers and GPT-NeoX's runs of spaces. The
/// leftmost wins, and there the longest.
class AddedTokens {
 public:
  void add(std::string_view text, const AddedToken& token);

  /// Appends those in `text` to `tokens`, and in between visits the stretches that are not empty.
  void split(std::string_view text, SpecialTokens special, std::vector<TokenId>& tokens,
             const std::function<void(std::string_view)>& visit) const;
  bool has_special(std::string_view text) const;

 private:
  /// A node of the trie of the tokens' texts.
  struct Node {
    std::optional<AddedToken> token;
    std::map<char, std::size_t> children;
  };
  struct Match {
    AddedToken token;
    std::size_t begin, end;
  };

  std::optional<Match> find(std::string_view text, std::size_t from) const;

  std::vector<Node> nodes_{1};
  std::array<bool, 256> is_first_byte_{};
};

}  // namespace mechgraph
