#pragma once

#include "load/corpus/corpus_settings.hpp"
#include "load/corpus/tokenizer_config.hpp"

// BOS is masked, except where it opens a later turn of a chat. The windows of the graphs stop at BOS and at end markers
// within a row of ids, but not between turns.

namespace mechgraph {

/// A longer document counts as consecutive documents of this length.
inline constexpr Index max_document_tokens = 65'536;

/// What a corpus must know of the model that reads it.
struct CorpusModel {
  /// The tokenizer must outlive the corpus.
  const Tokenizer* tokenizer;
  std::optional<TokenId> bos;
  /// If set, a BOS that starts a document is dropped, since the model's rows get one anyway.
  bool prepends_bos = true;
  /// The model's folder or hub id, where the chat template is.
  std::string name, revision;
  HubSettings hub = HubSettings::from_environment();
  /// False where a dry run lacks the model's tokenizer, and `tokenizer` only spells out bytes.
  bool has_own_tokenizer = true;
  /// For a corpus that the model writes itself: the hash of its files, which only the root need know, and its
  /// positions.
  std::string sha256;
  Index max_positions = 0;

  TokenizerConfig tokenizer_config() const { return TokenizerConfig({name, revision, hub}); }
  /// The tokens that SAELens calls special: BOS, EOS, and the tokens for padding and for separating.
  std::set<TokenId> named_special_ids() const;
  /// The tokens with which the model ends a text or its turn, as its tokenizer and its generation_config.json name
  /// them.
  std::set<TokenId> end_ids() const;
};

/// Turns documents of any kind into the ids that transformers would give the model.
class DocumentTokenizer {
 public:
  DocumentTokenizer(const CorpusModel& model, const CorpusSettings& settings);

  /// The options for reading the files. The chat template is fetched when the first chat needs it.
  const DocumentOptions& options() const { return *options_; }
  /// Appends the document's tokens to `documents`, as one row or as several.
  void operator()(const CorpusDocument& document, Ragged<TokenId>& documents) const;
  /// Whether special tokens in the document decide what the model sees, beyond a BOS that is dropped.
  bool has_markers(const CorpusDocument& document) const;

 private:
  void append(std::span<const TokenId> ids, Ragged<TokenId>& documents) const;

  const Tokenizer* tokenizer_;
  bool prepends_bos_;
  SpecialTokens special_;
  /// On the heap, since open files point to it.
  std::shared_ptr<const DocumentOptions> options_;
};

}  // namespace mechgraph
