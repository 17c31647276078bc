#include "load/text/token_names.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// SentencePiece has a token for each of the 256 bytes, in order. The text of an ASCII byte is that of a usual token
/// too.
bool is_fallback_byte(const std::vector<std::string>& texts, TokenId token) {
  if (texts[token].size() != 1) return false;
  const Index last = token - static_cast<unsigned char>(texts[token].front()) + 0xFF;
  return last < std::ssize(texts) && texts[last] == "<0xFF>";
}

/// Undoes what a table, the name of a group or a report's page does to a token's text.
std::string as_unmarked(std::string_view name) {
  constexpr std::string_view open = "“";
  constexpr std::string_view close = "”";
  if (name.size() > open.size() + close.size() && name.starts_with(open) && name.ends_with(close))
    name = name.substr(open.size(), name.size() - open.size() - close.size());
  return replace_all(replace_all(replace_all(replace_all(name, "\\|", "|"), "␣", " "), "↵", "\n"), "⇥", "\t");
}

}  // namespace

TokenNames::TokenNames(std::vector<std::string> texts, Index ids) : texts_(std::move(texts)), ids_(ids) {
  std::vector<TokenId> order(texts_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](TokenId token) { return !is_fallback_byte(texts_, token); });
  // The first spelling wins. So "," in quotes is the comma, although GPT-2 has a token with those three characters.
  std::vector<std::string> quoted(texts_.size());
  for (const TokenId token : order) spellings_.try_emplace(quoted[token] = fmt::format("{:?}", texts_[token]), token);
  for (const TokenId token : order) spellings_.try_emplace(texts_[token], token);
  for (const TokenId token : order) {
    spellings_.try_emplace(quoted[token].substr(1, quoted[token].size() - 2), token);
    spellings_.try_emplace(printable(texts_[token]), token);
  }
  spellings_.erase("");
}

std::optional<TokenId> TokenNames::find(std::string_view name) const {
  if (name.empty()) return std::nullopt;
  if (const Index id = name.starts_with('#') ? parse_integer(name.substr(1)).value_or(-1) : -1; id >= 0 && id < ids_)
    return static_cast<TokenId>(id);
  const std::string unmarked = as_unmarked(name);
  for (const std::string& spelling : {std::string(name), unmarked, " " + unmarked}) {
    if (const auto found = spellings_.find(spelling); found != spellings_.end()) return found->second;
  }
  return std::nullopt;
}

TokenId TokenNames::require(std::string_view name, std::string_view where) const {
  if (const std::optional<TokenId> token = find(name)) return *token;
  const std::string unmarked = as_unmarked(name);
  const std::string spaced = " " + unmarked;
  std::string start;
  for (const std::string& text : texts_) {
    if (text.size() > start.size() && (unmarked.starts_with(text) || spaced.starts_with(text))) start = text;
  }
  bad_input("{}: {:?} is not one token of this model.{} `mechgraph probe` shows a text's tokens, and #ID names one",
            where, name, start.empty() ? "" : fmt::format(" The longest that starts it is {:?}.", start));
}

}  // namespace mechgraph
