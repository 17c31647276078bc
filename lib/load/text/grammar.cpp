#include "load/text/grammar.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view slot_open = "«";
constexpr std::string_view slot_close = "»";

std::string unescape(std::string_view text) {
  constexpr std::string_view codes = "nt\\";
  constexpr std::string_view meanings = "\n\t\\";
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t code = text[i] == '\\' && i + 1 < text.size() ? codes.find(text[i + 1]) : std::string_view::npos;
    result += code == std::string_view::npos ? text[i] : meanings[code];
    if (code != std::string_view::npos) ++i;
  }
  return result;
}

}  // namespace

Grammar::Grammar(std::string_view source) {
  std::vector<Alternative>* rule = nullptr;
  bool word_list = false;
  for (const std::string_view line : split(source, '\n')) {
    if (line.empty() || line.starts_with("## ")) continue;
    if (line.starts_with("@rule ") || line.starts_with("@words ")) {
      const auto [entry, fresh] = rules_.try_emplace(std::string(line.substr(line.find(' ') + 1)));
      if (!fresh) fail("templates: {} is defined twice", entry->first);
      rule = &entry->second;
      word_list = line.starts_with("@words ");
    } else if (rule == nullptr) {
      fail("templates: `{}` stands before the first rule", line);
    } else if (word_list) {
      for (const std::string_view word : split(line, ' ')) rule->push_back({Piece{.literal = std::string(word)}});
    } else {
      rule->push_back(parse_alternative(line));
    }
  }
  check();
}

Grammar::Alternative Grammar::parse_alternative(std::string_view line) {
  Alternative pieces;
  while (!line.empty()) {
    const std::size_t open = line.find(slot_open);
    Piece& piece = pieces.emplace_back(Piece{.literal = unescape(line.substr(0, open))});
    if (open == std::string_view::npos) break;
    line.remove_prefix(open + slot_open.size());
    const std::size_t close = line.find(slot_close);
    if (close == std::string_view::npos) fail("templates: the slot `{}` is not closed", line);
    parse_slot(line.substr(0, close), piece);
    line.remove_prefix(close + slot_close.size());
  }
  return pieces;
}

void Grammar::parse_slot(std::string_view slot, Piece& piece) {
  if (const auto bounds = split(slot, '-'); bounds.size() == 2) {
    const auto low = parse_integer(bounds[0]);
    const auto high = parse_integer(bounds[1]);
    if (!low || !high || *low > *high || *high >= Index{1} << 62)
      fail("templates: `{}` is not a range of integers", slot);
    piece.integers = {*low, *high + 1};
    return;
  }
  piece.capitalize = slot.starts_with('^');
  if (piece.capitalize) slot.remove_prefix(1);
  piece.rule = slot.substr(0, slot.find(':'));
  if (piece.rule != slot) piece.binding = slot;
}

void Grammar::check() const {
  for (const auto& [name, alternatives] : rules_) {
    if (alternatives.empty()) fail("templates: {} is empty", name);
    for (const Alternative& alternative : alternatives) {
      for (const Piece& piece : alternative) {
        if (!piece.rule.empty() && !rules_.contains(piece.rule)) fail("templates: {} is not defined", piece.rule);
      }
    }
  }
}

std::string Grammar::expand(const std::string& rule, Random& random) const {
  Bindings bindings;
  return expand(rule, random, bindings);
}

std::string Grammar::expand(const std::string& rule, Random& random, Bindings& bindings) const {
  const std::vector<Alternative>& alternatives = rules_.at(rule);
  std::string text;
  for (const Piece& piece : alternatives[random.below(std::ssize(alternatives))]) {
    text += piece.literal;
    if (piece.integers.size() > 0) text += std::to_string(piece.integers.begin + random.below(piece.integers.size()));
    if (piece.rule.empty()) continue;

    const auto bound = bindings.find(piece.binding);
    std::string filling = bound != bindings.end() ? bound->second : expand(piece.rule, random, bindings);
    if (!piece.binding.empty()) bindings.try_emplace(piece.binding, filling);
    if (piece.capitalize && filling[0] >= 'a' && filling[0] <= 'z') filling[0] -= 'a' - 'A';
    text += filling;
  }
  return text;
}

}  // namespace mechgraph
