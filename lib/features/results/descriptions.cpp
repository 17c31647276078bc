#include "features/results/descriptions.hpp"

#include <fmt/ranges.h>

#include <map>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "features/results/explanations.hpp"
#include "io/json_parser.hpp"
#include "io/table.hpp"
#include "io/utf8.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

constexpr Index most_description_characters = 500;
constexpr Index most_characters_as_name = 100;
/// Practically no limit: descriptions that a user has paid for must open, however many they are.
constexpr Index max_description_file_bytes = Index{1} << 36;

/// Ranks a feature's descriptions; higher is better. One that beats chance has over 0.5.
double merit_of(const Description& description) {
  double merit = description.may_name() ? 0 : -1;
  for (const DescriptionScores& scores : description.scores) {
    const auto or_chance = [](const Verdicts& test) { return std::isnan(test.accuracy) ? 0.5 : test.accuracy; };
    if (scores.beats_chance) merit = std::max(merit, (or_chance(scores.detection) + or_chance(scores.fuzzing)) / 2);
  }
  return merit;
}

std::string test_phrase(const Verdicts& own, const Verdicts& control) {
  if (std::isnan(own.accuracy)) return "none";
  return fmt::format("{} (yes to {} of {}, no to {} of {}{}; control {})", figure(own.accuracy, 2), own.hits,
                     own.positives, own.rejections, own.negatives,
                     own.unanswered > 0 ? fmt::format(", {} unanswered", own.unanswered) : "",
                     figure(control.accuracy, 2));
}

}  // namespace

bool Description::may_name() const {
  return scores.empty() ? is_imported() : std::ranges::any_of(scores, &DescriptionScores::beats_chance);
}

std::string Description::as_name() const {
  return shortened(text, most_characters_as_name);
}

std::string Description::byline() const {
  std::string written = llm ? "written by the model " + as_description(*llm) : "";
  if (!is_imported()) return written;
  return fmt::format("{}imported from {}", llm ? written + ", " : "", as_description(source));
}

std::vector<std::string> Description::score_lines() const {
  if (scores.empty()) return {"not scored"};
  std::vector<std::string> lines;
  lines.reserve(scores.size());
  for (const DescriptionScores& each : scores) {
    lines.push_back(fmt::format("{} chance, as judged by {}: detection {}, fuzzing {}",
                                each.beats_chance ? "beats" : "does not beat", as_description(each.judge),
                                test_phrase(each.detection, each.control_detection),
                                test_phrase(each.fuzzing, each.control_fuzzing)));
  }
  return lines;
}

std::string as_description(std::string_view text) {
  std::string line;
  for (const char c : trim(text)) {
    const bool is_space = c == ' ' || c == '\t' || c == '\n' || c == '\r';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  return shortened(printable(shortened(line, most_description_characters)), most_description_characters);
}

DescriptionFile DescriptionFile::read(const Path& file, const std::string& dictionary) {
  if (!std::filesystem::exists(file)) return {.dictionary = dictionary};
  const Json json = parse_json(read_file(file, max_description_file_bytes), file.string());
  return parse_result<DescriptionFile>(upgraded(json, file), file);
}

std::string DescriptionFile::as_text() const {
  std::vector<std::string> lines;
  lines.reserve(descriptions.size());
  for (const Description& description : descriptions) lines.push_back(format_json_line(description));
  return fmt::format("{{\"format\": {}, \"version\": {}, \"dictionary\": {}, \"descriptions\": [\n{}\n]}}\n",
                     format_json_line(format), version, format_json_line(dictionary), fmt::join(lines, ",\n"));
}

Descriptions::Descriptions(const RunFolder& folder, const std::string& dictionary)
    : Descriptions(folder, Explanations::read(folder, dictionary).value_or(Explanations{.dictionary = dictionary})) {}

Descriptions::Descriptions(const RunFolder& folder, const Explanations& imported) {
  DescriptionFile file = DescriptionFile::read(folder.descriptions(), imported.dictionary);
  if (file.dictionary != imported.dictionary) file.descriptions.clear();
  // An imported description stays in the file when its import is replaced, so that its scores come back with it.
  std::map<std::pair<Index, std::string>, const Description*> stored;
  for (Description& description : file.descriptions) {
    description.text = as_description(description.text);
    if (!description.is_imported()) all_.push_back(description);
    const Description*& known = stored[{description.feature, description.text}];
    if (known == nullptr || known->is_imported()) known = &description;
  }
  for (Description& description : imported.as_descriptions()) {
    const auto known = stored.find({description.feature, description.text});
    if (known != stored.end() && !known->second->is_imported()) continue;
    if (known != stored.end()) description.scores = known->second->scores;
    all_.push_back(std::move(description));
  }
  std::ranges::stable_sort(all_, {}, [](const Description& each) { return std::pair(each.feature, -merit_of(each)); });
}

std::span<const Description> Descriptions::of(Index feature) const {
  return std::ranges::equal_range(all_, feature, {}, &Description::feature);
}

void Descriptions::hide_text() {
  std::erase_if(all_, [](const Description& description) { return description.has_read_corpus(); });
}

}  // namespace mechgraph
