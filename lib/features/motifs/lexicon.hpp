#pragma once

#include <deque>

#include "features/graphs/vocabulary.hpp"
#include "features/motifs/alike.hpp"
#include "features/motifs/motif.hpp"

namespace mechgraph {

/// An item's number in a `Lexicon`. An item without a token has the number of its `ItemKind`.
using ItemId = std::int32_t;
/// A set of the kinds that have no token, each as the bit of its number.
using ItemKinds = std::uint32_t;

constexpr ItemKinds bit_of(ItemKind kind) {
  return ItemKinds{1} << static_cast<int>(kind);
}

/// Marks the symbols of a `MotifText` that are predicted, and not only looked back at.
inline constexpr ItemKinds counted_bit = ItemKinds{1} << 31;

/// A token in its text.
struct Symbol {
  /// -1 before the text's start.
  TokenId token = -1;
  /// Its shape, and what follows from the tokens before it.
  ItemKinds kinds = 0;
};

/// The items that each token of a vocabulary matches.
class Lexicon {
 public:
  /// A token's items, by kind: itself, its word and its ending. -1 where it has none.
  using Items = std::array<ItemId, 3>;

  /// `counts` are by token id. A word is represented by its commonest token. The lexicon has as many token ids as the
  /// longer of `vocabulary` and `counts`.
  Lexicon(const Vocabulary& vocabulary, std::span<const Index> counts);

  Index size() const { return std::ssize(items_); }
  Index tokens() const { return std::ssize(of_token_) - 1; }
  const Item& item(ItemId id) const { return items_[id]; }
  /// -1 for an item that this vocabulary lacks.
  ItemId id(const Item& item) const;
  /// The token -1, which stands before a text's start, has no items.
  const Items& items_of(TokenId token) const { return of_token_[token + 1]; }
  /// The item of the token's word, or for a token without letters that of the token itself.
  ItemId word_of(TokenId token) const { return words_[token + 1]; }

  void set_alike(AlikeTokens alike) { alike_ = std::move(alike); }
  const AlikeTokens& alike() const { return alike_; }
  /// The tokens that match the item. Empty for a kind without a token.
  std::span<const TokenId> tokens_of(ItemId id) const {
    return items_[id].kind == ItemKind::like ? alike(items_[id].token) : tokens_of_[id];
  }
  /// The tokens that the item `like` of this token matches.
  std::span<const TokenId> alike(TokenId token) const { return tokens_like(alike_, token); }

 private:
  friend class SymbolReader;

  std::vector<Item> items_;
  std::vector<Items> of_token_;
  Ragged<TokenId> tokens_of_;
  std::vector<ItemId> words_;
  AlikeTokens alike_;
  std::vector<ItemKinds> kinds_;
  /// The brackets that a token opens, less those that it closes.
  std::vector<std::int8_t> brackets_;
};

/// The last letters by which a word has the item `ending`. Empty for other tokens.
std::string ending_of(std::string_view token);

/// Turns a text's tokens into symbols, one after the other.
class SymbolReader {
 public:
  /// The lexicon must outlive it.
  explicit SymbolReader(const Lexicon& lexicon) : lexicon_(&lexicon) { start_text(); }

  void start_text();
  Symbol read(TokenId id);
  /// Copies the `motif_reach` symbols before the next token to `target`.
  void copy_last(Symbol* target) const { std::ranges::copy(last_.end() - motif_reach, last_.end(), target); }

 private:
  const Lexicon* lexicon_;
  std::deque<Symbol> last_;
  Index depth_ = 0;
};

}  // namespace mechgraph
