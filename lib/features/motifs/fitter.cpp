#include "features/motifs/fitter.hpp"

#include <boost/math/special_functions/gamma.hpp>
#include <set>

#include "features/motifs/glosses.hpp"
#include "features/motifs/pruning.hpp"
#include "features/motifs/wording.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t examples_of_each = 3;
/// The share of the least score that a motif's shortest form must reach. Below it the motif does not hold, since its
/// name would be a guess.
constexpr double share_for_a_name = 2.0 / 3;
/// A motif holds only if it is right in this many held-out blocks, and if chance would rarely make it right so often.
constexpr std::size_t least_blocks = 2;
constexpr double significance = 1e-3;

/// Judges a motif's firings on the part that scores.
class Judge {
 public:
  Judge(const MotifText& text, const PartHits& evidence, const Rules& rules, const MotifTrial& trial, float cutoff)
      : text_(&text), evidence_(evidence), rules_(&rules), cutoff_(cutoff) {
    for (const Stratum& stratum : trial.strata)
      firings_ += rules.predict(stratum.matches) >= cutoff ? stratum.tokens : 0;
    for (std::size_t i = 0; i < evidence.hits.size(); ++i) {
      const float predicted = rules.predict(trial.strata[trial.stratum_of[i]].matches);
      (predicted >= cutoff ? right_ : missed_).emplace_back(evidence.hits[i], predicted);
    }
  }

  bool beats_chance() const {
    std::set<std::uint64_t> blocks;
    for (auto each = right_.begin(); each != right_.end() && blocks.size() < least_blocks; ++each)
      blocks.insert(text_->stretch_at(each->first.slot).block);
    const double expected = firings_ * std::ssize(evidence_.hits) / tokens_in(evidence_.stretches);
    // A feature that is active on most tokens is explained by its values, which the correlation has judged.
    const bool is_dense = 2 * std::ssize(evidence_.hits) > tokens_in(evidence_.stretches);
    return blocks.size() == least_blocks && (is_dense || boost::math::gamma_p(right_.size(), expected) < significance);
  }

  /// The examples of misses are the strongest. The others are the first, and so are drawn at random.
  void describe(ScoredMotif& motif, const MotifTrial& trial, MotifMatcher& matcher) {
    double found = 0;
    for (const Judged& each : right_) found += each.first.value;
    motif.precision = static_cast<float>(std::ssize(right_) / firings_);
    motif.recall = static_cast<float>(found / trial.sum);
    std::ranges::stable_sort(missed_, std::greater(), [](const Judged& each) { return each.first.value; });
    add_examples(motif, MotifOutcome::right, right_);
    add_examples(motif, MotifOutcome::missed, missed_);
    if (firings_ > std::ssize(right_)) add_examples(motif, MotifOutcome::wrong, first_wrong(matcher));
  }

 private:
  /// A hit, with the motif's prediction there.
  using Judged = std::pair<Hit, float>;

  void add_examples(ScoredMotif& motif, MotifOutcome outcome, const std::vector<Judged>& all) const {
    std::set<std::uint64_t> blocks;
    for (auto each = all.begin(); each != all.end() && blocks.size() < examples_of_each; ++each) {
      const auto& [hit, predicted] = *each;
      const MotifText::Stretch& stretch = text_->stretch_at(hit.slot);
      if (blocks.insert(stretch.block).second)
        motif.examples.push_back({outcome, {stretch.positions.begin + hit.slot - stretch.first, hit.value}, predicted});
    }
  }

  /// A wrong firing from each of the first stretches that have any.
  std::vector<Judged> first_wrong(MotifMatcher& matcher) const {
    std::vector<Judged> wrong;
    const auto wanted = std::min<std::size_t>(examples_of_each, std::llround(firings_) - right_.size());
    for (auto stretch = evidence_.stretches.begin(); stretch != evidence_.stretches.end() && wrong.size() < wanted;
         ++stretch) {
      Slot slot = stretch->first;
      for (const Matches matches : matcher.match(text_->symbols_of(*stretch))) {
        const float predicted = matches == 0 ? 0 : rules_->predict(matches);
        if (predicted >= cutoff_ && !std::ranges::binary_search(evidence_.hits, slot, {}, &Hit::slot)) {
          wrong.emplace_back(Hit{slot, 0}, predicted);
          break;
        }
        ++slot;
      }
    }
    return wrong;
  }

  const MotifText* text_;
  PartHits evidence_;
  const Rules* rules_;
  float cutoff_;
  double firings_ = 0;
  std::vector<Judged> right_, missed_;
};

}  // namespace

ScoredMotif MotifFitter::fit(const std::array<PartHits, part_count>& evidence) {
  const auto& [fitting, choosing, scoring] = evidence;
  // The search goes past the size, so that the items that only suit its own text can be left out.
  const Index searched = std::min(settings_.items + ceil_div(settings_.items, 3), max_motif_items);
  FoundMotif found = fitting.hits.empty() ? FoundMotif() : search_motif(sampler_.draw(fitting), searched);
  if (found.rules.items() == 0) return {.score = scoring.hits.empty() ? NAN : 0};
  const MotifTrial choice(*text_, choosing, found.rules, matcher_);
  const auto [whole, brief, cutoff] = PrunedMotif(std::move(found), choice, settings_.items);

  const MotifTrial trial(*text_, scoring, whole, matcher_);
  ScoredMotif motif{.motif = whole.as_motif(text_->lexicon()),
                    .cutoff = cutoff,
                    .score = static_cast<float>(trial.correlation(whole)),
                    .name_score = static_cast<float>(trial.correlation(brief))};
  Judge judge(*text_, scoring, whole, trial, motif.cutoff);
  const bool explains =
      motif.score >= settings_.min_score && motif.name_score >= share_for_a_name * settings_.min_score;
  if (!explains || !judge.beats_chance()) return motif;
  motif.name = in_words(brief.as_motif(text_->lexicon()), text_->vocabulary(),
                        [&, hits = fitting.hits](const MotifTerm& term) { return character_of(term, *text_, hits); });
  judge.describe(motif, trial, matcher_);
  return motif;
}

}  // namespace mechgraph
