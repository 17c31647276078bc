#include "features/motifs/wording.hpp"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/strings.hpp"
#include "features/motifs/lexicon.hpp"
#include "io/utf8.hpp"
#include "load/text/words.hpp"

namespace mechgraph {
namespace {

constexpr Index longest_word = 24;
/// A condition that leaves less than this of a rule reads as required or forbidden, and not as more or less.
constexpr float negligible = 0.25F;

/// The wording of each `ItemKind` from `lowercase_word` on.
constexpr std::array<std::string_view, item_kind_count - 4> kind_phrases{"a lowercase word",
                                                                         "a capitalised word",
                                                                         "capitals",
                                                                         "a word piece",
                                                                         "a capitalised piece",
                                                                         "a number",
                                                                         "punctuation",
                                                                         "white space",
                                                                         "a line end",
                                                                         "CJK",
                                                                         "another script",
                                                                         "part of a character",
                                                                         "a long word",
                                                                         "the text's start",
                                                                         "a repeated token",
                                                                         "a token in brackets",
                                                                         "otherwise"};

constexpr std::array<std::string_view, place_count> prepositions{"on", "after", "two after", "soon after"};

/// A word of the text that would read as a part of the wording stands in single quotes.
constexpr std::array<std::string_view, 12> own_words{"a",    "any",  "on",  "after",    "two",         "soon",
                                                     "more", "less", "not", "capitals", "punctuation", "CJK"};

struct Condition {
  float otherwise = 0, highest = 0, lowest = 0;
  /// The items that raise it, the shapes that raise it far less than the best item does, and those that lower it.
  std::vector<std::string> more, weak, less;

  /// Once the three figures are known. An item that hardly changes what is there without it is left out.
  void add(const MotifTerm& term, std::string text) {
    const float usual = otherwise > 0 ? otherwise : highest;
    if (term.weight > 0 && otherwise <= 0) {
      (!term.item.has_token() && term.weight < negligible * highest ? weak : more).push_back(std::move(text));
    } else if (std::abs(term.weight) >= negligible * usual) {
      (term.weight > 0 ? more : less).push_back(std::move(text));
    }
  }

  bool is_required() const { return !more.empty() && otherwise < negligible * (otherwise + highest); }
  bool forbids() const { return (otherwise > 0 ? otherwise : highest) * (1 - negligible) + lowest < 0; }
};

using Rule = std::array<Condition, place_count>;

std::string rule_in_words(const Rule& rule) {
  const Condition& at = rule.front();
  std::string text = at.is_required() ? fmt::to_string(fmt::join(at.more, ", ")) : "any token";
  std::vector<std::string> remarks;
  for (std::size_t place = 0; place < rule.size(); ++place) {
    const Condition& condition = rule.at(place);
    const auto phrase = [&](std::string_view before, const std::vector<std::string>& items) {
      return fmt::format("{}{} {}", before, prepositions.at(place), fmt::join(items, ", "));
    };
    if (condition.is_required()) {
      if (place > 0) text += phrase(" ", condition.more);
    } else if (!condition.more.empty()) {
      remarks.push_back(phrase("more ", condition.more));
    }
    if (!condition.weak.empty()) remarks.push_back(phrase("a little ", condition.weak));
    if (!condition.less.empty()) remarks.push_back(phrase(condition.forbids() ? "not " : "less ", condition.less));
  }
  return remarks.empty() ? text : fmt::format("{} ({})", text, fmt::join(remarks, "; "));
}

/// Negates each head that has no positive weight, and returns the numbers of those rules.
std::set<Index> turn_negative_rules(Motif& motif) {
  std::map<std::pair<Index, ItemPlace>, bool> is_negative_head;
  for (const auto& [rule, place, item, weight] : motif.terms)
    is_negative_head.try_emplace({rule, place}, true).first->second &= weight <= 0 && item.kind != ItemKind::otherwise;
  std::set<Index> turned;
  for (MotifTerm& term : motif.terms) {
    if (!is_negative_head[{term.rule, term.place}]) continue;
    term.weight = -term.weight;
    turned.insert(term.rule);
  }
  return turned;
}

}  // namespace

std::string_view preposition_of(ItemPlace place) {
  return prepositions.at(static_cast<std::size_t>(place));
}

std::string in_words(const Item& item, const Vocabulary& vocabulary) {
  if (!item.has_token()) return std::string(kind_phrases.at(static_cast<std::size_t>(item.kind) - 4));
  std::string text = vocabulary.text(item.token);
  if (item.kind == ItemKind::like) {
    const bool is_word = is_lettered(text) && text.find("<0x") == std::string::npos;
    return "≈" + in_words(Item{is_word ? ItemKind::word : ItemKind::token, item.token}, vocabulary);
  }
  if (!vocabulary.is_known()) return text;
  if (item.kind == ItemKind::ending) return "-" + ending_of(text);
  if (item.kind == ItemKind::word) {
    const std::string word = shortened(printable(trim(text)), longest_word);
    return std::ranges::count(own_words, word) > 0 ? fmt::format("‘{}’", word) : word;
  }
  return fmt::format("“{}”", shortened(visible_spaces(text), longest_word));
}

std::string in_words(const Motif& fitted, const Vocabulary& vocabulary, const Gloss& gloss) {
  Motif motif = fitted;
  const std::set<Index> subtracted = turn_negative_rules(motif);
  std::map<Index, Rule> rules;
  const auto condition_of = [&](const MotifTerm& term) -> Condition& {
    return rules[term.rule].at(static_cast<std::size_t>(term.place));
  };
  for (const MotifTerm& term : motif.terms) {
    Condition& condition = condition_of(term);
    if (term.item.kind == ItemKind::otherwise) {
      condition.otherwise = term.weight;
    } else {
      condition.highest = std::max(condition.highest, term.weight);
      condition.lowest = std::min(condition.lowest, term.weight);
    }
  }
  // A shape is often the first item, but the words say more.
  std::vector<MotifTerm> items(motif.terms.begin(), motif.terms.begin() + motif.items());
  std::ranges::stable_partition(items, [](const MotifTerm& term) { return term.item.has_token(); });
  for (const MotifTerm& term : items) {
    const std::string example = gloss ? gloss(term) : "";
    condition_of(term).add(term, in_words(term.item, vocabulary) + (example.empty() ? "" : " as in " + example));
  }
  std::vector<std::string> texts;
  texts.reserve(rules.size());
  for (const auto& [number, rule] : rules)
    texts.push_back((subtracted.contains(number) ? "minus " : "") + rule_in_words(rule));
  return fmt::to_string(fmt::join(texts, "; "));
}

}  // namespace mechgraph
