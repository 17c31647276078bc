#include "features/studies/code_tokens.hpp"

#include <algorithm>
#include <array>

#include "base/strings.hpp"

namespace mechgraph {

CodeToken code_token(std::string_view text) {
  constexpr std::array<std::string_view, 35> keywords{
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  text = trim(text);
  if (text.empty()) return CodeToken::other;
  if (std::ranges::find(keywords, text) != keywords.end()) return CodeToken::keyword;
  if (text.find_first_not_of("+-*/%=<>!&|^~@") == std::string_view::npos) return CodeToken::operation;
  const bool is_structure = text.find_first_not_of("+-*/%=<>!&|^~@()[]{}:;,.") == std::string_view::npos;
  return is_structure ? CodeToken::bracket : CodeToken::other;
}

}  // namespace mechgraph
