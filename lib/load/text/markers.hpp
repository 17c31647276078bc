#pragma once

#include <set>

#include "base/ragged.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {

/// What a model's special tokens mean for the documents of a corpus.
class Markers {
 public:
  Markers() = default;
  /// The tokenizer must outlive this.
  Markers(const Tokenizer& tokenizer, std::optional<TokenId> bos);

  /// The model's BOS, unless that starts each turn of a chat, as <|im_start|> does, and so no document.
  std::optional<TokenId> start() const { return start_; }
  /// Such as <|endoftext|>. The end of a turn is none.
  bool is_end(TokenId token) const { return ends_.contains(token); }
  bool is_special(TokenId token) const { return special_.contains(token); }

  /// Cuts at each start and end marker. An end marker is dropped, and so is a piece that is only white space.
  Ragged<TokenId> split(std::span<const TokenId> tokens) const;
  /// The places within a row, after its first, where another document starts.
  std::vector<Index> inner_starts(std::span<const TokenId> row) const;
  /// Without the padding at either end: a token named for it, or one special token repeated.
  std::span<const TokenId> without_padding(std::span<const TokenId> row) const;

 private:
  const Tokenizer* tokenizer_ = nullptr;
  std::optional<TokenId> start_;
  std::set<TokenId> ends_, pads_, special_;
};

}  // namespace mechgraph
