#pragma once

#include "base/options.hpp"
#include "load/documents/document.hpp"

namespace mechgraph {

inline constexpr Index max_corpus_tokens = Index{1} << 40;

/// The label of a synthetic corpus's documents.
inline constexpr const char* register_field = "register";

struct CorpusSettings {
  std::vector<Path> paths;
  std::string synthetic;
  /// The tokens of a corpus that the model writes itself.
  std::optional<Index> sampled_tokens;
  std::string text_field{automatic_field};
  std::optional<Index> max_tokens;
  Index seed = 42;
  std::string token_type;
  /// What to do with the text of special tokens. Empty means "parse".
  std::string special_tokens;
  /// Each is an id, a token's text, or all-special.
  std::vector<std::string> mask_tokens;
  std::vector<std::string> label_fields;
  /// What to do with a chat that the template cannot write. Empty means "refuse".
  std::string bad_chats;
  /// Whether token ids that seem to be another model's are refused. Unset means that they are.
  std::optional<bool> checks_ids;

  Options options();
  bool is_given() const { return !paths.empty() || !synthetic.empty() || sampled_tokens; }
  bool is_on_hub() const { return std::ranges::any_of(paths, is_hub_address); }
  /// Refuses settings with no source of text, or with several.
  void check() const;
  /// Names the corpus, for messages.
  std::string description() const;
  /// The ids of `mask_tokens`. Refuses an entry that is no token.
  std::set<TokenId> masked_ids(const Tokenizer& tokenizer) const;
};

/// Writes whole documents of a synthetic corpus as JSON Lines, enough to cover its tokens. Returns how many.
Index write_synthetic_corpus(const CorpusSettings& settings, const Tokenizer& tokenizer, const Target& out);

}  // namespace mechgraph
