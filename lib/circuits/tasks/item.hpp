#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "circuits/prompts/prompt.hpp"
#include "text/tokenizer.hpp"

namespace mechgraph {

/// Text, which is scored by its first token, or a token id.
using Answer = std::variant<std::string, Index>;

/// An item of a task, before it is tokenised.
struct TextItem {
  std::string prompt;
  std::string corrupt;
  std::vector<Answer> good;
  std::vector<Answer> bad;
  /// Its file and line, for errors.
  std::string where;

  /// Spaces are part of tokens. What looks unintended about those between prompt and answer, or nothing.
  std::string_view doubt_about_spaces() const;
};

struct ItemTokenizer {
  const Tokenizer* tokenizer;
  std::optional<TokenId> bos;
  Index max_tokens;

  /// Nothing if a good and a bad answer begin alike. Refuses a corrupt prompt of another length.
  std::optional<Prompt> operator()(const TextItem& item) const;
};

}  // namespace mechgraph
