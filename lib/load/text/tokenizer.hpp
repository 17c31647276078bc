#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "load/text/added_tokens.hpp"
#include "load/text/merges.hpp"
#include "load/text/text_steps.hpp"

namespace mechgraph {

/// Token ids are below this, in any model's vocabulary and in imported activations.
inline constexpr Index max_vocabulary = Index{1} << 24;

/// Byte-pair encoding, from a Hugging Face tokenizer.json: over bytes as in GPT-2, or over characters as in
/// SentencePiece. Any other kind of tokenizer is refused by name.
class Tokenizer {
 public:
  /// Refuses one with more tokens than the model has embeddings for.
  explicit Tokenizer(const Path& tokenizer_json, Index model_vocabulary = max_vocabulary);
  explicit Tokenizer(const JsonFields& file, Index model_vocabulary = max_vocabulary);

  /// `text` is valid UTF-8. Adds no BOS.
  std::vector<TokenId> encode(std::string_view text, SpecialTokens special = SpecialTokens::parse) const {
    return encode(text, special, PiecePlace::first);
  }
  /// Without the space that some tokenizers put before a text.
  std::vector<TokenId> encode_continuation(std::string_view text) const {
    return encode(text, SpecialTokens::parse, PiecePlace::continuation);
  }
  /// The bytes, which need not be valid UTF-8.
  std::string decode(std::span<const TokenId> tokens) const;

  /// By their text.
  const std::map<std::string, TokenId>& special_tokens() const { return special_tokens_; }
  bool has_special(std::string_view text) const {
    return raw_tokens_.has_special(text) || normalized_tokens_.has_special(text);
  }
  /// Whether transformers puts a special token before each text, as it does for Llama, Mistral and Gemma.
  bool adds_bos() const { return adds_bos_; }
  /// Whether the model's texts began with BOS in training. Gemma 4's chat models leave it to their template to add.
  bool expects_bos() const { return adds_bos_ || special_tokens_.contains("<bos>"); }

  Index size() const { return std::ssize(token_bytes_); }
  /// Each id's text, a byte that is not valid UTF-8 written as <0xE6>.
  std::vector<std::string> vocabulary() const;
  /// No token stands for more bytes of a text than this.
  Index max_token_bytes() const;

 private:
  static constexpr TokenId no_token = -1;

  void read_model(const JsonFields& model);
  void read_merges(const JsonFields& model);
  void read_added_tokens(const JsonFields& file, Index model_vocabulary);
  void set_token(Index id, std::string bytes, const JsonFields& source);
  TokenId id_of(const std::string& word) const;

  std::vector<TokenId> encode(std::string_view text, SpecialTokens special, PiecePlace place) const;
  /// `symbols` is scratch memory.
  void encode_word(std::string_view word, std::vector<TokenId>& symbols, std::vector<TokenId>& tokens) const;
  void add_character(const std::string& character, std::vector<TokenId>& symbols) const;

  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  /// Found before the text is normalised, and after.
  AddedTokens raw_tokens_, normalized_tokens_;
  std::map<std::string, TokenId> special_tokens_;
  bool adds_bos_ = false;

  std::vector<std::string> token_bytes_;
  /// By what a word holds: bytes, or characters with the mark for a space.
  std::unordered_map<std::string, TokenId> ids_;
  /// Where a word starts as bytes, or a character is not in the vocabulary.
  std::array<TokenId, 256> byte_tokens_{};
  TokenId unknown_ = no_token;
  bool fuses_unknown_ = false;
  /// A word that is in the vocabulary is one token, whatever the merges would give.
  bool prefers_whole_words_ = false;
  Merges merges_;
  /// Whether any merge joins a token that ends in this byte to one that starts with the mark for a space. SentencePiece
  /// takes a whole text as one word, which can be cut at all other spaces.
  std::array<bool, 256> joins_space_{};
};

}  // namespace mechgraph
