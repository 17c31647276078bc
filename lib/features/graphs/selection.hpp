#pragma once

#include <array>
#include <string>
#include <vector>

#include "features/graphs/settings.hpp"

// A feature that has all of `graph.max-events` has enough events. Under `select.count`, those of the highest fraction
// are kept, the lower id on a tie. `graph.min-events` is 40 because rarer features seldom find their own graph in the
// other half of a text.

namespace mechgraph {

/// Why a feature is in the map or not. The first reason that applies counts.
enum class Verdict : std::int32_t { selected, dead, too_rare, too_dense, too_few_events, over_count };
inline constexpr std::array<std::string_view, 6> verdict_names{"selected",  "dead",           "too_rare",
                                                               "too_dense", "too_few_events", "over_count"};

struct Candidate {
  double fraction;
  Index events;
};

/// Whether the candidate passes every test but the limit on the number of features.
bool is_eligible(const Candidate& candidate, const SelectSettings& settings, Index min_events);

/// A verdict for each feature of the dictionary.
std::vector<Verdict> select_features(const std::vector<Candidate>& candidates, const SelectSettings& settings,
                                     Index min_events);

/// Such as "too dense".
std::string_view verdict_phrase(Verdict verdict);
/// Such as "2,048 selected, 3 dead, 40 too dense".
std::string describe_selection(const std::vector<Verdict>& verdicts);

}  // namespace mechgraph
