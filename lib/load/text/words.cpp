#include "load/text/words.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <vector>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// A longer run of a script without spaces is a phrase.
constexpr Index longest_run = 6;

enum class Script { broken, sign, spaced, han, hiragana, katakana, unspaced };

struct Character {
  Index begin;
  utf8proc_int32_t point;
  Script script;
};

Script script_of(utf8proc_int32_t point) {
  const utf8proc_category_t category = utf8proc_category(point);
  // These are the letters, the marks and the digits.
  if ((category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_ND) && point != '_') return Script::sign;
  const auto is_in = [point](int first, int last) { return point >= first && point <= last; };
  if (is_in(0x3040, 0x309F)) return Script::hiragana;
  if (is_in(0x30A0, 0x30FF)) return Script::katakana;
  if (is_in(0x2E80, 0x9FFF) || is_in(0x20000, 0x3FFFF)) return Script::han;
  // Thai to Burmese, and Khmer.
  return is_in(0x0E00, 0x109F) || is_in(0x1780, 0x17FF) ? Script::unspaced : Script::spaced;
}

/// With one more at the end of the bytes.
std::vector<Character> characters_of(std::string_view bytes) {
  std::vector<Character> all;
  all.reserve(bytes.size() + 1);
  for (Index at = 0; at < std::ssize(bytes);) {
    utf8proc_int32_t point = 0;
    const Index length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&bytes[at]), std::ssize(bytes) - at, &point);
    all.push_back({at, point, length > 0 ? script_of(point) : Script::broken});
    at += std::max<Index>(length, 1);
  }
  for (std::size_t i = 1; i + 1 < all.size(); ++i) {
    const bool is_apostrophe = all[i].point == '\'' || all[i].point == 0x2019;
    const auto is_letter = [](const Character& c) {
      return c.script == Script::spaced && c.point >= 'A' && c.point != '_';
    };
    if (is_apostrophe && is_letter(all[i - 1]) && is_letter(all[i + 1])) all[i].script = Script::spaced;
  }
  all.push_back({std::ssize(bytes), -1, Script::broken});
  return all;
}

std::string visible_signs(std::string_view signs) {
  const std::size_t first = signs.find_first_not_of(' ');
  if (first == std::string_view::npos) return signs.empty() ? "" : "␣";
  signs = signs.substr(first, signs.find_last_not_of(' ') + 1 - first);
  return printable(replace_all(replace_all(signs, "\n", "↵"), "\t", "⇥"));
}

}  // namespace

std::string word_at(std::string_view bytes, Range place) {
  if (place.size() == 0) return "";
  const std::vector<Character> all = characters_of(bytes);
  auto first = std::ranges::upper_bound(all, place.begin, {}, &Character::begin) - 1;
  auto end = std::ranges::lower_bound(all, place.end, {}, &Character::begin);
  const auto text = [&] { return bytes.substr(first->begin, end->begin - first->begin); };
  const auto letter = std::find_if(first, end, [](const Character& c) { return c.script > Script::sign; });
  if (letter == end) return is_utf8(text()) ? visible_signs(text()) : "";

  const auto own_end = end;
  for (first = letter; first != all.begin() && (first - 1)->script == letter->script;) --first;
  for (end = letter; end->script == letter->script;) ++end;
  if (letter->script != Script::spaced && letter->script != Script::katakana && end - first > longest_run) {
    first = letter;
    end = std::min(end, own_end);
  }
  return std::string(text());
}

std::string visible_spaces(std::string_view text) {
  return printable(replace_all(replace_all(replace_all(text, " ", "␣"), "\n", "↵"), "\t", "⇥"));
}

bool is_lettered(std::string_view word) {
  return !word.starts_with("<U+") &&
         std::ranges::any_of(characters_of(word), [](const Character& c) { return c.script > Script::sign; });
}

}  // namespace mechgraph
