#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/ragged.hpp"
#include "features/graphs/graph.hpp"

// A token's type follows from its counts of ASCII symbols (punctuation, digits, space, tab, newline), letters and
// digits. It is symbolic if symbols are over half of the total, else alphabetic if letters are, else numeric if digits
// are over 30%, and else mixed. So "123" is numeric, " 123" is symbolic, and " a" is mixed.

namespace mechgraph {

/// The heuristic labels of the feature-graph paper's Appendix B. Ties go to the earlier one.
enum class TokenType : std::int32_t { symbolic, alphabetic, numeric, mixed };
inline constexpr std::array<std::string_view, 4> token_type_names{"symbolic", "alphabetic", "numeric", "mixed"};

/// A byte written as <0xE6> is no character.
TokenType token_type(std::string_view text);

/// What is known of the token ids of a run: their text, or for some imported activations nothing.
class Vocabulary {
 public:
  explicit Vocabulary(std::vector<std::string> texts);

  bool is_known() const { return !texts_.empty(); }
  /// "#123" for an unknown token.
  std::string text(TokenId token) const;
  /// The text of several tokens, with the bytes of a character that they share put together. Not always valid UTF-8.
  std::string bytes(std::span<const TokenId> tokens) const;
  /// As `bytes`, but with a row for each token.
  Ragged<char> spell(std::span<const TokenId> tokens) const;

  Index size() const { return std::ssize(texts_); }

  /// The token in quotes, with escapes for all that a terminal would not show.
  std::string quoted(TokenId token) const;
  /// The commonest type of the graph's nodes.
  TokenType type_of(const FeatureGraph& graph) const;

 private:
  std::vector<std::string> texts_;
  Ragged<char> bytes_;
  std::vector<TokenType> types_;
};

}  // namespace mechgraph
