#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/merges.hpp"
#include "text/pattern.hpp"

namespace mechgraph {

class JsonFields;

/// Token ids are below this, in any model's vocabulary and in imported activations.
inline constexpr Index max_vocabulary = Index{1} << 24;

/// Byte-level BPE, from a Hugging Face tokenizer.json. Any other kind of tokenizer is refused by name.
class Tokenizer {
 public:
  /// Refuses one with more tokens than the model has embeddings for.
  explicit Tokenizer(const Path& tokenizer_json, Index model_vocabulary = max_vocabulary);

  /// `text` is valid UTF-8. Adds no BOS, and takes a special token typed in the text as ordinary text.
  std::vector<TokenId> encode(std::string_view text) const;
  /// The bytes, which need not be valid UTF-8.
  std::string decode(std::span<const TokenId> tokens) const;

  Index size() const { return std::ssize(token_bytes_); }
  /// Each id's text, a byte that is not valid UTF-8 written as <0xE6>.
  std::vector<std::string> vocabulary() const;
  /// No token stands for more bytes of a text than this.
  Index max_token_bytes() const;

 private:
  void read_model(const JsonFields& model);
  void read_added_tokens(const JsonFields& file);
  void set_token(Index id, std::string bytes, const JsonFields& source);
  void encode_words(std::string_view text, std::vector<TokenId>& tokens) const;

  std::vector<std::string> token_bytes_;
  std::array<TokenId, 256> byte_tokens_{};
  Merges merges_;
  bool normalize_nfc_ = false;
  bool add_prefix_space_ = false;
  Pattern word_pattern_;
  /// Added tokens that are not special, such as GPT-NeoX's runs of spaces. They are found before words are.
  std::unordered_map<std::string, TokenId> added_tokens_;
  std::optional<Pattern> added_pattern_;
};

}  // namespace mechgraph
