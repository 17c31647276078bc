#include "features/motifs/search.hpp"

#include <Eigen/Core>

namespace mechgraph {
namespace {

/// A number for each rule, and after the last rule one for a new rule.
using Lanes = Eigen::Array<float, max_motif_rules + 1, 1>;

/// A share of the activations' sum of squares. The search ends when no item explains more.
constexpr double least_gain = 0.0005;
/// An item that starts a rule, or adds a condition to one, makes a motif harder to read, and must gain more.
constexpr float handicap = 0.7F;
/// All candidates are tried when the motif has this many items. In between, only those are tried again that last gained
/// a `promising` share of what the best did.
constexpr std::array thorough_at{0, 1, 2, 4, 7, 11, 17, 24};
constexpr float promising = 0.35F;

class MotifSearch {
 public:
  explicit MotifSearch(const MotifSample& sample)
      : sample_(&sample), stratum_of_(sample.rows.size()), strata_(1), states_(1), tried_(sample.candidates.size()) {
    for (const MotifSample::Row& row : sample.rows) {
      strata_[0].tokens += row.tokens;
      strata_[0].sum += row.sum;
      squares_ += row.sum * row.sum;
    }
    for (Lanes& others : states_[0].others) others.setOnes();
    update_totals();
  }

  FoundMotif run(Index most_items) {
    for (float last_gain = 0; rules_.items() < most_items;) {
      const bool is_thorough = std::ranges::binary_search(thorough_at, rules_.items());
      Move move = best_move(is_thorough ? 0 : promising * last_gain);
      if (!is_thorough && move.gain < promising * last_gain) move = best_move(promising * move.gain);
      if (!(move.gain > least_gain * squares_)) break;
      make(move);
      last_gain = move.gain;
    }
    return {rules_, std::move(strata_)};
  }

 private:
  struct Move {
    float gain = 0;
    Index candidate = 0;
    int rule = 0;
  };
  /// What is known of a candidate.
  struct Tried {
    float gain = 0;
    /// The rules that have it, as bits.
    int rules = 0;
  };
  /// What the rules make of a stratum.
  struct State {
    /// By place: the product of each rule's conditions at the other places.
    std::array<Lanes, place_count> others;
    Lanes values = Lanes::Zero();
    float predicted = 0;
  };
  /// The sums over all tokens for one `ItemPlace`.
  struct Totals {
    /// The sums of the square of `others`, and of its product with the residual.
    Lanes squares = Lanes::Zero(), residual = Lanes::Zero();
    /// What the prior adds to an item's squares.
    Lanes prior = Lanes::Zero();
    /// 1 where the condition has an `otherwise`, which takes up the mean of a new item.
    Lanes is_centered = Lanes::Zero();
    /// What a gain counts for.
    Lanes credit = Lanes::Zero();
  };

  /// By how much the candidate would lower the squared error in its best rule, if only its own weight were fitted.
  Move best_move_of(Index number) const {
    const MotifSample::Candidate& candidate = sample_->candidates[number];
    const auto place = static_cast<std::size_t>(candidate.place);
    const Totals& totals = totals_[place];
    Lanes residual = Lanes::Zero();
    Lanes squares = Lanes::Zero();
    for (const std::int32_t row : sample_->matching[number]) {
      const auto [tokens, sum] = sample_->rows[row];
      const State& state = states_[stratum_of_[row]];
      residual += (sum - tokens * state.predicted) * state.others[place];
      squares += tokens * state.others[place].square();
    }
    squares = squares.max(candidate.least_share * totals.squares);
    const Lanes share = totals.is_centered * squares / totals.squares;
    residual -= share * totals.residual;
    // A new rule must add activation.
    residual[rules_.size()] = std::max(residual[rules_.size()], 0.0F);
    const Lanes gains =
        candidate.trust * totals.credit * residual.square() / (squares * (1 - share).max(0.02F) + totals.prior);
    Move best{0, number};
    for (int rule = 0; rule <= rules_.size(); ++rule) {
      if (gains[rule] > best.gain && (tried_[number].rules >> rule & 1) == 0) best = {gains[rule], number, rule};
    }
    return best;
  }

  /// The best move among the candidates whose last gain was `least` or more.
  Move best_move(float least) {
    Move best;
    for (Index number = 0; number < std::ssize(tried_); ++number) {
      if (tried_[number].gain < least) continue;
      const Move move = best_move_of(number);
      tried_[number].gain = move.gain;
      if (move.gain > best.gain) best = move;
    }
    return best;
  }

  void make(const Move& move) {
    split_strata(sample_->matching[move.candidate], Matches{1} << rules_.items());
    rules_.add(move.rule, sample_->candidates[move.candidate]);
    tried_[move.candidate].rules |= 1 << move.rule;
    rules_.refit(move.rule, strata_);
    for (std::size_t s = 0; s < strata_.size(); ++s) {
      State& state = states_[s];
      const std::array<float, place_count> conditions = rules_.conditions(move.rule, strata_[s].matches);
      const std::array<float, place_count> others = Rules::products_of_others(conditions);
      for (std::size_t place = 0; place < place_count; ++place) state.others[place][move.rule] = others[place];
      state.predicted += conditions[0] * others[0] - state.values[move.rule];
      state.values[move.rule] = conditions[0] * others[0];
    }
    update_totals();
  }

  void split_strata(std::span<const std::int32_t> rows, Matches bit) {
    std::vector<std::int32_t> split_off(strata_.size(), -1);
    for (const std::int32_t row : rows) {
      const std::int32_t old = stratum_of_[row];
      if (split_off[old] < 0) {
        split_off[old] = static_cast<std::int32_t>(strata_.size());
        strata_.push_back({strata_[old].matches | bit});
        states_.push_back(states_[old]);
      }
      stratum_of_[row] = split_off[old];
      for (const auto& [stratum, sign] : {std::pair{old, -1.0}, {split_off[old], 1.0}}) {
        strata_[stratum].tokens += sign * sample_->rows[row].tokens;
        strata_[stratum].sum += sign * sample_->rows[row].sum;
      }
    }
  }

  void update_totals() {
    constexpr float tiny = 1e-20F;
    for (std::size_t place = 0; place < place_count; ++place) {
      Totals totals;
      for (std::size_t s = 0; s < strata_.size(); ++s) {
        const Lanes& others = states_[s].others[place];
        const auto tokens = static_cast<float>(strata_[s].tokens);
        totals.squares += tokens * others.square();
        totals.prior += tokens * others.square().square();
        totals.residual += (static_cast<float>(strata_[s].sum) - tokens * states_[s].predicted) * others;
      }
      totals.squares += tiny;
      totals.prior /= totals.squares;
      for (int rule = 0; rule <= std::min(rules_.size(), max_motif_rules - 1); ++rule) {
        const bool is_new = rule == rules_.size();
        const bool is_head = is_new || rules_.is_head(rule, static_cast<ItemPlace>(place));
        totals.is_centered[rule] = is_head ? 0 : 1;
        totals.credit[rule] = is_head && !is_new ? 1 : handicap;
        totals.prior[rule] *= Rules::prior_tokens(is_head);
      }
      totals.prior += tiny;
      totals_[place] = totals;
    }
  }

  const MotifSample* sample_;
  Rules rules_;
  double squares_ = 0;
  /// By row.
  std::vector<std::int32_t> stratum_of_;
  std::vector<Stratum> strata_;
  std::vector<State> states_;
  /// By candidate.
  std::vector<Tried> tried_;
  std::array<Totals, place_count> totals_;
};

}  // namespace

FoundMotif search_motif(const MotifSample& sample, Index most_items) {
  return MotifSearch(sample).run(most_items);
}

}  // namespace mechgraph
