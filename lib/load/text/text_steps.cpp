#include "load/text/text_steps.hpp"

#include <map>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {
namespace {

constexpr const char* gpt2_words = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

}  // namespace

void Normalizer::add(const JsonFields& step) {
  const auto type = step.get<std::string>("type");
  if (type == "Sequence") {
    for (const Json& inner : step.at("normalizers")) add({inner, step.where()});
  } else if (type == "NFC") {
    steps_.emplace_back([](std::string_view text, PiecePlace /*place*/) { return to_nfc(text); });
  } else if (type == "Prepend") {
    steps_.emplace_back([prefix = step.get<std::string>("prepend")](std::string_view text, PiecePlace place) {
      return (text.empty() || place == PiecePlace::continuation ? "" : prefix) + std::string(text);
    });
  } else if (type == "Replace") {
    const auto from = step.object("pattern").get<std::string>("String", "");
    if (from.empty()) step.wrong_value("pattern", "only a String is supported");
    steps_.emplace_back([from, to = step.get<std::string>("content")](std::string_view text, PiecePlace /*place*/) {
      return replace_all(text, from, to);
    });
  } else {
    step.wrong_value("type", "only NFC, Prepend and Replace are supported");
  }
}

std::string Normalizer::operator()(std::string_view text, PiecePlace place) const {
  std::string result(text);
  for (const auto& step : steps_) result = step(result, place);
  return result;
}

PreTokenizer::Step PreTokenizer::read_split(const JsonFields& step) {
  using Matches = Step::Matches;
  // By behaviour and inversion.
  static const std::map<std::pair<std::string, bool>, Matches> known{
      {{"Isolated", false}, Matches::isolated},
      {{"Isolated", true}, Matches::isolated},
      {{"Removed", false}, Matches::removed},
      {{"Removed", true}, Matches::only},
      {{"MergedWithPrevious", false}, Matches::merged_with_previous},
      {{"MergedWithNext", false}, Matches::merged_with_next}};
  const auto found = known.find({step.get<std::string>("behavior"), step.get("invert", false)});
  if (found == known.end()) step.wrong_value("behavior", "that is not supported");
  const JsonFields pattern = step.object("pattern");
  return {.pattern = pattern.has("Regex") ? Pattern(pattern.get<std::string>("Regex"))
                                          : Pattern::literal(pattern.get<std::string>("String")),
          .matches = found->second};
}

PreTokenizer::Step PreTokenizer::read_metaspace(const JsonFields& step) {
  const auto mark = step.get<std::string>("replacement");
  if (mark != space_mark) step.wrong_value("replacement", "that is not supported");
  const auto scheme = step.get<std::string>("prepend_scheme", step.get("add_prefix_space", true) ? "always" : "never");
  return {mark, scheme == "never" ? "" : mark, scheme == "first",
          step.get("split", true) ? std::optional(Pattern::literal(mark)) : std::nullopt,
          Step::Matches::merged_with_next};
}

void PreTokenizer::add(const JsonFields& step) {
  const auto type = step.get<std::string>("type");
  if (is_byte_level_) step.wrong_value("type", "a step after ByteLevel is not supported");
  if (type == "Sequence") {
    for (const Json& inner : step.at("pretokenizers")) add({inner, step.where()});
  } else if (type == "ByteLevel") {
    is_byte_level_ = true;
    steps_.push_back({.prefix = step.get("add_prefix_space", false) ? " " : "",
                      .pattern = step.get("use_regex", true) ? std::optional(Pattern(gpt2_words)) : std::nullopt});
  } else if (type == "Split") {
    steps_.push_back(read_split(step));
  } else if (type == "Digits") {
    steps_.push_back({.pattern = Pattern(step.get("individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)")});
  } else if (type == "Metaspace") {
    steps_.push_back(read_metaspace(step));
  } else {
    step.wrong_value("type", "only ByteLevel, Split, Digits and Metaspace are supported");
  }
}

void PreTokenizer::Step::split(std::string_view text, const Visitor& visit) const {
  if (!pattern) {
    visit(text);
    return;
  }
  const char* start = text.data();  // of what has not been visited
  const auto visit_up_to = [&](const char* end) {
    if (end > start) visit({std::exchange(start, end), end});
  };
  pattern->split(text, [&](std::string_view piece, bool matched) {
    if (matches == Matches::merged_with_previous || matches == Matches::merged_with_next) {
      if (matched) visit_up_to(matches == Matches::merged_with_next ? piece.begin() : piece.end());
      return;
    }
    if (matches == Matches::isolated || matched == (matches == Matches::only)) visit(piece);
    start = piece.end();
  });
  visit_up_to(text.end());
}

void PreTokenizer::run(std::size_t step, std::string_view text, PiecePlace place, const Visitor& visit) const {
  if (step == steps_.size()) {
    visit(text);
    return;
  }
  const Step& current = steps_[step];
  std::string changed;
  if (!current.space.empty()) text = changed = replace_all(text, " ", current.space);
  const bool is_due = place == PiecePlace::first || (place == PiecePlace::later && !current.prefixes_only_first);
  if (is_due && !text.starts_with(current.prefix)) text = changed = current.prefix + std::string(text);
  if (step + 1 == steps_.size()) {
    current.split(text, visit);
    return;
  }
  current.split(text,
                [&](std::string_view piece) { run(step + 1, piece, std::exchange(place, PiecePlace::later), visit); });
}

}  // namespace mechgraph
