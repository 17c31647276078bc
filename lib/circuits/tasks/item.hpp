#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/prompts/prompt.hpp"
#include "load/text/tokenizer.hpp"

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
  /// Whether it has the fields of EAP-IG and MIB, which start each prompt with BOS.
  bool is_of_eap_ig = false;
  /// Whether the answers do not stand in the file as they are scored: they were padded, or follow from a year.
  bool has_derived_answers = false;
};

/// Spaces are part of tokens, so one that ends the prompt moves to the answers. Refuses an answer that would go on with
/// the prompt's last word, or whose leading space is a double or a no-break one.
TextItem with_spaces_mended(TextItem item);

/// Why an item cannot be scored.
enum class Unusable { answers_begin_alike, answer_begins_with_white_space };

struct ItemTokenizer {
  const Tokenizer* tokenizer;
  std::optional<TokenId> bos;
  Index max_tokens;
  /// Whether the tokens that all answers begin with move into the prompt.
  bool moves_shared_start = false;

  /// Tokenises an item. A corrupt prompt of another length than the prompt is left out.
  std::variant<Prompt, Unusable> operator()(const TextItem& item) const;
};

}  // namespace mechgraph
