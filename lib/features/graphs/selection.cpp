#include "features/graphs/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

Verdict judge(const Candidate& candidate, const SelectSettings& settings, Index min_events) {
  if (candidate.fraction == 0) return Verdict::dead;
  if (candidate.fraction < settings.min_fraction) return Verdict::too_rare;
  if (candidate.fraction > settings.max_fraction) return Verdict::too_dense;
  return candidate.events < min_events ? Verdict::too_few_events : Verdict::selected;
}

}  // namespace

bool is_eligible(const Candidate& candidate, const SelectSettings& settings, Index min_events) {
  return judge(candidate, settings, min_events) == Verdict::selected;
}

std::vector<Verdict> select_features(const std::vector<Candidate>& candidates, const SelectSettings& settings,
                                     Index min_events) {
  std::vector<Verdict> verdicts;
  std::vector<Index> eligible;
  for (Index id = 0; id < std::ssize(candidates); ++id) {
    verdicts.push_back(judge(candidates[id], settings, min_events));
    if (verdicts.back() == Verdict::selected) eligible.push_back(id);
  }
  std::ranges::stable_sort(eligible, std::greater(), [&](Index id) { return candidates[id].fraction; });
  for (Index i = settings.count.value_or(std::ssize(eligible)); i < std::ssize(eligible); ++i) {
    verdicts[eligible[i]] = Verdict::over_count;
  }
  return verdicts;
}

std::string_view verdict_phrase(Verdict verdict) {
  constexpr std::array<std::string_view, 6> phrases{
      "selected", "dead", "below select.min-fraction", "too dense", "too rare on this text", "over the count"};
  return phrases.at(static_cast<std::size_t>(verdict));
}

std::string describe_selection(const std::vector<Verdict>& verdicts) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < verdict_names.size(); ++i) {
    const Index count = std::ranges::count(verdicts, static_cast<Verdict>(i));
    if (count > 0) parts.push_back(fmt::format("{} {}", with_commas(count), verdict_phrase(static_cast<Verdict>(i))));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace mechgraph
