#include "features/motifs/pruning.hpp"

namespace mechgraph {
namespace {

/// A token that the search has not seen counts for this many that it has.
constexpr double choice_weight = 2;
/// A share of what all items are worth together. An item that is worth less is dropped, even if there is room for it.
constexpr double least_worth = 0.0005;
/// A name has at most this many items, from among the first that the search found.
constexpr int name_items = 6;
constexpr int name_candidates = 10;
/// A name has fewer items as long as they reach this share of the whole motif's correlation.
constexpr double useful_share = 0.9;

/// Returns whether it has dropped the item that is worth least. It does so only if that is worth no more than `share`
/// of all.
bool drop_weakest(Rules& rules, std::span<const Stratum> strata, double share = INFINITY) {
  const std::array<double, max_motif_items> worth = rules.worth(strata);
  int weakest = std::countr_zero(rules.kept());
  for (Matches rest = rules.kept(); rest != 0; rest &= rest - 1) {
    if (worth.at(std::countr_zero(rest)) < worth.at(weakest)) weakest = std::countr_zero(rest);
  }
  if (worth.at(weakest) > share * std::abs(std::reduce(worth.begin(), worth.end()))) return false;
  const int rule = rules.rule_of(weakest);
  rules.drop(weakest);
  rules.refit(rule, strata);
  return true;
}

void refit_all(Rules& rules, std::span<const Stratum> strata) {
  for (int rule = 0; rule < rules.size(); ++rule) rules.refit(rule, strata);
}

/// Joins the strata that only other items than these tell apart.
std::vector<Stratum> joined(std::span<const Stratum> strata, Matches items) {
  std::vector<Stratum> fewer;
  StratumNumbers number_of(fewer);
  for (const auto& [matches, tokens, sum] : strata) {
    Stratum& stratum = fewer[number_of(matches & items)];
    stratum.tokens += tokens;
    stratum.sum += sum;
  }
  return fewer;
}

Rules shortened(Rules rules, std::span<const Stratum> all_strata, const MotifTrial& choice) {
  const double enough = useful_share * choice.correlation(rules);
  while (std::popcount(rules.kept()) > name_candidates) rules.drop(std::bit_width(rules.kept()) - 1);
  const std::vector<Stratum> strata = joined(all_strata, rules.kept());
  refit_all(rules, strata);
  while (std::popcount(rules.kept()) > 1) {
    Rules shorter = rules;
    drop_weakest(shorter, strata);
    const bool must_shrink = std::popcount(rules.kept()) > name_items;
    if (shorter.kept() == 0 || (!must_shrink && !(choice.correlation(shorter) >= enough))) break;
    rules = shorter;
  }
  return rules;
}

float best_cutoff(const Rules& rules, std::span<const Stratum> strata) {
  std::vector<std::pair<float, Stratum>> ranked;
  Stratum all;
  for (const Stratum& stratum : strata) {
    if (const float value = rules.predict(stratum.matches); value > 0) ranked.emplace_back(value, stratum);
    all.tokens += stratum.tokens;
    all.sum += stratum.sum;
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<float, Stratum>::first);
  Stratum above;
  double best = 0;
  float cutoff = std::numeric_limits<float>::min();
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    above.tokens += ranked[i].second.tokens;
    above.sum += ranked[i].second.sum;
    const float next = i + 1 < ranked.size() ? ranked[i + 1].first : 0;
    const double share = std::min(above.tokens / all.tokens, 0.999);
    const double fit = (above.sum - share * all.sum) / std::sqrt(share * (1 - share));
    if (next == ranked[i].first || !(fit > best)) continue;
    best = fit;
    cutoff = (ranked[i].first + next) / 2;
  }
  return cutoff;
}

}  // namespace

PrunedMotif::PrunedMotif(FoundMotif found, const MotifTrial& choice, Index most_items) : whole(found.rules) {
  std::vector<Stratum> strata = std::move(found.strata);
  for (const auto& [matches, tokens, sum] : choice.strata)
    strata.push_back({matches, choice_weight * tokens, choice_weight * sum});
  strata = joined(strata, whole.kept());
  while (std::popcount(whole.kept()) > most_items) drop_weakest(whole, strata);
  for (bool has_dropped = true; has_dropped && std::popcount(whole.kept()) > 1;)
    has_dropped = drop_weakest(whole, strata, least_worth);
  refit_all(whole, strata);
  brief = shortened(whole, strata, choice);
  cutoff = best_cutoff(whole, strata);
}

}  // namespace mechgraph
