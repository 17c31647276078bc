#pragma once

#include "features/motifs/lexicon.hpp"
#include "features/motifs/strata.hpp"

namespace mechgraph {

/// A motif in the form that is fitted and run.
class Rules {
 public:
  /// An item at a place.
  struct Atom {
    ItemPlace place;
    ItemId item;
  };

  /// A weight is pulled toward 0 as if by this many more tokens on which its item changes nothing.
  static constexpr float prior_tokens(bool is_in_head) { return is_in_head ? 0.2F : 3; }

  Rules() = default;
  /// For running a motif that is well formed. Items that the lexicon lacks never match.
  Rules(const Motif& motif, const Lexicon& lexicon);
  Motif as_motif(const Lexicon& lexicon) const;

  int size() const { return rule_count_; }
  /// The number of items, including dropped ones, which keep their bits.
  int items() const { return item_count_; }
  /// The items that have not been dropped.
  Matches kept() const { return kept_; }
  /// The items of the rules' heads. The prediction is 0 where none of them matches.
  Matches heads() const;
  int rule_of(int item) const;
  std::span<const Atom> atoms() const { return std::span(atoms_).first(item_count_); }

  /// Adds an item with a weight of 0. `rule` may be `size()`, and then `atom` heads a new rule, which is 0 unless an
  /// item matches at that place.
  void add(int rule, Atom atom);
  /// Dropping the last item of a rule's head drops the whole rule.
  void drop(int item);
  /// For each item, how much the squared error would rise without it.
  std::array<double, max_motif_items> worth(std::span<const Stratum> strata) const;
  bool has(int rule, ItemPlace place) const { return rules_[rule].items[index(place)] != 0; }
  bool is_head(int rule, ItemPlace place) const { return rules_[rule].head == place; }

  /// The value of each condition of a rule. It is 1 at a place without one.
  std::array<float, place_count> conditions(int rule, Matches matches) const {
    std::array<float, place_count> values = rules_[rule].otherwise;
    for (Matches rest = matches & rules_[rule].all_items; rest != 0; rest &= rest - 1)
      values[index(atoms_[std::countr_zero(rest)].place)] += weights_[std::countr_zero(rest)];
    return values;
  }
  /// By place, the product of the conditions at the other places.
  static std::array<float, place_count> products_of_others(const std::array<float, place_count>& conditions) {
    const auto [a, b, c, d] = conditions;
    return {b * c * d, a * c * d, a * b * d, a * b * c};
  }
  float value(int rule, Matches matches) const {
    if ((matches & rules_[rule].needed) == 0) return 0;
    const std::array<float, place_count> values = conditions(rule, matches);
    return values[0] * values[1] * values[2] * values[3];
  }
  /// The sum of the rules, which may be negative.
  float sum(Matches matches) const {
    float total = 0;
    for (int rule = 0; rule < rule_count_; ++rule) total += value(rule, matches);
    return total;
  }
  float predict(Matches matches) const { return std::max(sum(matches), 0.0F); }

  /// One round of alternating least squares: sets the weights of each condition of a rule in turn, given all others.
  void refit(int rule, std::span<const Stratum> strata);

 private:
  struct Rule {
    ItemPlace head = ItemPlace::at;
    /// By place.
    std::array<Matches, place_count> items{};
    std::array<float, place_count> otherwise{1, 1, 1, 1};
    Matches all_items = 0;
    /// The head's items.
    Matches needed = 0;
  };
  struct Residual;

  static constexpr std::size_t index(ItemPlace place) { return static_cast<std::size_t>(place); }
  void refit(int rule, ItemPlace place, std::span<const Residual> residuals);

  int rule_count_ = 0, item_count_ = 0;
  Matches kept_ = 0;
  std::array<Rule, max_motif_rules> rules_{};
  std::array<Atom, max_motif_items> atoms_{};
  std::array<float, max_motif_items> weights_{};
};

}  // namespace mechgraph
