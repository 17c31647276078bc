#include "features/motifs/lexicon.hpp"

#include <utf8proc.h>

#include <numeric>
#include <unordered_map>

#include "base/strings.hpp"
#include "features/motifs/grouped.hpp"
#include "io/utf8.hpp"
#include "load/text/unicode_forms.hpp"
#include "load/text/words.hpp"

namespace mechgraph {
namespace {

using enum ItemKind;

/// A token is `repeated` if it is among this many before it.
constexpr Index repeat_reach = 64;
constexpr Index long_word_letters = 7;

/// How many characters of each class a token has.
struct Census {
  explicit Census(std::string_view text) {
    for (Index at = 0; at < std::ssize(text);) {
      utf8proc_int32_t point = 0;
      at += utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[at]), std::ssize(text) - at, &point);
      const utf8proc_category_t category = utf8proc_category(point);
      if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) add_letter(point, category);
      digits += category == UTF8PROC_CATEGORY_ND ? 1 : 0;
    }
  }

  void add_letter(utf8proc_int32_t point, utf8proc_category_t category) {
    const bool is_capital = category == UTF8PROC_CATEGORY_LU;
    if (letters++ == 0) starts_with_capital = is_capital;
    capitals += is_capital ? 1 : 0;
    // Latin ends at U+024F, but for Vietnamese. From U+2E80 on, nearly all letters are Chinese, Japanese or Korean.
    foreign += point > 0x24F && (point < 0x1E00 || point > 0x1EFF) ? 1 : 0;
    wide += point >= 0x2E80 ? 1 : 0;
  }

  Index letters = 0, capitals = 0, foreign = 0, wide = 0, digits = 0;
  bool starts_with_capital = false;
};

ItemKind shape_of_letters(const Census& census, bool has_space) {
  if (census.wide > 0) return east_asian;
  if (census.foreign > 0) return other_script;
  if (census.letters > 1 && census.capitals == census.letters) return uppercase_word;
  if (has_space) return census.starts_with_capital ? capitalized_word : lowercase_word;
  return census.starts_with_capital ? capitalized_piece : lowercase_piece;
}

ItemKinds kinds_of(std::string_view bytes) {
  if (!is_utf8(bytes)) return bit_of(partial_character);
  if (bytes.find('\n') != std::string_view::npos) return bit_of(line_end);
  if (trim(bytes).empty()) return bit_of(space);
  const Census census(bytes);
  if (census.letters == 0) return bit_of(census.digits > 0 ? number : punctuation);
  return bit_of(shape_of_letters(census, bytes.front() == ' ')) |
         (census.letters >= long_word_letters ? bit_of(long_word) : 0);
}

std::int8_t brackets_in(std::string_view bytes) {
  const auto count = [&](std::string_view signs) {
    return std::ranges::count_if(bytes, [&](char c) { return signs.find(c) != std::string_view::npos; });
  };
  return static_cast<std::int8_t>(std::clamp<Index>(count("([{") - count(")]}"), -8, 8));
}

}  // namespace

std::string ending_of(std::string_view token) {
  const std::string letters = lower_case(trim(token));
  if (letters.size() < 5 || !std::ranges::all_of(letters, [](char c) { return c >= 'a' && c <= 'z'; })) return "";
  for (const std::string_view usual : {"ing", "ion", "ss", "s"}) {
    if (letters.ends_with(usual)) return std::string(usual);
  }
  return letters.substr(letters.size() - 2);
}

Lexicon::Lexicon(const Vocabulary& vocabulary, std::span<const Index> counts) {
  const Index tokens = std::max(vocabulary.size(), std::ssize(counts));
  for (std::size_t kind = 0; kind < item_kind_count; ++kind) items_.push_back({static_cast<ItemKind>(kind)});
  of_token_.assign(tokens + 1, {-1, -1, -1});
  kinds_.resize(tokens);
  brackets_.resize(tokens);
  for (TokenId id = 0; id < tokens; ++id) {
    of_token_[id + 1][0] = static_cast<ItemId>(size());
    items_.insert(items_.end(), {{token, id}, {like, id}});
  }

  std::vector<TokenId> commonest_first(vocabulary.size());
  std::iota(commonest_first.begin(), commonest_first.end(), 0);
  std::ranges::stable_sort(commonest_first, std::greater(),
                           [&](TokenId id) { return id < std::ssize(counts) ? counts[id] : 0; });
  std::array<std::unordered_map<std::string, ItemId>, 3> known;
  for (const TokenId id : commonest_first) {
    const auto add = [&](ItemKind kind, const std::string& key) {
      const auto place = static_cast<std::size_t>(kind);
      const auto [entry, is_new] = known.at(place).try_emplace(key, size());
      if (is_new) items_.push_back({kind, id});
      of_token_[id + 1].at(place) = entry->second;
    };
    const std::string bytes = vocabulary.bytes({&id, 1});
    kinds_[id] = kinds_of(bytes);
    brackets_[id] = brackets_in(bytes);
    if ((kinds_[id] & (bit_of(partial_character) | bit_of(line_end))) == 0 && is_lettered(bytes))
      add(word, case_folded(trim(bytes)));
    if (const std::string letters = ending_of(bytes); !letters.empty()) add(ending, letters);
  }
  for (const Items& items : of_token_) words_.push_back(std::max(items[0], items[1]));
  tokens_of_ = grouped<TokenId>(size(), [&](const auto& add) {
    for (TokenId id = 0; id < tokens; ++id) {
      for (const ItemId item : items_of(id)) {
        if (item >= 0) add(item, id);
      }
    }
  });
}

ItemId Lexicon::id(const Item& item) const {
  if (!item.has_token()) return static_cast<ItemId>(item.kind);
  if (item.token >= tokens()) return -1;
  return item.kind == like ? items_of(item.token)[0] + 1 : items_of(item.token).at(static_cast<std::size_t>(item.kind));
}

void SymbolReader::start_text() {
  last_.assign(motif_reach, {});
  last_.back().kinds = bit_of(start);
  depth_ = 0;
}

Symbol SymbolReader::read(TokenId id) {
  Symbol symbol{id, lexicon_->kinds_.at(id)};
  if (std::ranges::find(last_, id, &Symbol::token) != last_.end()) symbol.kinds |= bit_of(repeated);
  if (depth_ > 0) symbol.kinds |= bit_of(bracketed);
  // A bracket that is never closed ends with its line.
  depth_ = (symbol.kinds & bit_of(line_end)) != 0 ? 0 : std::max<Index>(depth_ + lexicon_->brackets_[id], 0);
  if (std::ssize(last_) == repeat_reach) last_.pop_front();
  last_.push_back(symbol);
  return symbol;
}

}  // namespace mechgraph
