#include "features/descriptions/judging.hpp"

#include <array>

namespace mechgraph {
namespace {

/// The level of each of the two tests, so that a useless description passes one of them at most once in twenty times.
constexpr double significance = 0.025;

double log_choose(Index all, Index chosen) {
  return std::lgamma(all + 1) - std::lgamma(chosen + 1) - std::lgamma(all - chosen + 1);
}

/// As many marks as `right` has, as far as there is room, on tokens where the feature is silent.
std::vector<bool> wrong_marks(const SampledWindow& window, const std::vector<bool>& right, Random& random) {
  std::vector<bool> marks(right.size());
  Index left = std::count(right.begin(), right.end(), true);
  for (const Index token : random.permutation(std::ssize(right))) {
    if (window.values[token] == 0 && left-- > 0) marks[token] = true;
  }
  return marks;
}

void count_verdict(Verdicts& verdicts, bool deserves_yes, std::optional<bool> verdict) {
  if (!verdict) {
    ++verdicts.unanswered;
    return;
  }
  ++(deserves_yes ? verdicts.positives : verdicts.negatives);
  if (*verdict == deserves_yes) ++(deserves_yes ? verdicts.hits : verdicts.rejections);
  if (verdicts.positives == 0 || verdicts.negatives == 0) return;
  verdicts.accuracy = 0.5 * verdicts.hits / verdicts.positives + 0.5 * verdicts.rejections / verdicts.negatives;
}

bool is_mostly_answered(const Verdicts& a, const Verdicts& b) {
  return a.positives + a.negatives + b.positives + b.negatives >= a.unanswered + b.unanswered;
}

/// Whether a description passes a test. It must beat its control, since a judge may tell the windows apart without it,
/// as when only the right marks are on whole words.
bool passes(const Verdicts& own, const Verdicts& control) {
  return chance_of(own) <= significance && (std::isnan(control.accuracy) || own.accuracy > control.accuracy);
}

}  // namespace

bool can_be_scored(const FeatureSample& sample) {
  return std::ssize(sample.firing) >= least_test_windows;
}

double chance_of(const Verdicts& verdicts) {
  const Index yeses = verdicts.hits + verdicts.negatives - verdicts.rejections;
  double chance = 0;
  for (Index hits = verdicts.hits; hits <= std::min(yeses, verdicts.positives); ++hits) {
    chance += std::exp(log_choose(verdicts.positives, hits) + log_choose(verdicts.negatives, yeses - hits) -
                       log_choose(verdicts.positives + verdicts.negatives, yeses));
  }
  return chance;
}

Judging::Judging(const FeatureSample& sample, const Vocabulary& vocabulary, Index batch, Random random) {
  std::vector<Item> plain;
  // Each window comes with its right marks and with wrong ones, but never both in one request.
  std::array<std::vector<Item>, 2> marked;
  for (const SampledWindow& window : sample.firing) {
    const std::vector<bool> right = strong_tokens(window);
    const std::vector<bool> wrong = wrong_marks(window, right, random);
    const std::size_t side = plain.size() % 2;
    plain.push_back({excerpt_text(window, {}, vocabulary), true});
    marked.at(side).push_back({excerpt_text(window, right, vocabulary), true});
    if (std::ranges::count(window.values, 0.0F) > 0)
      marked.at(1 - side).push_back({excerpt_text(window, wrong, vocabulary), false});
  }
  for (const SampledWindow& window : sample.quiet) plain.push_back({excerpt_text(window, {}, vocabulary), false});
  // A feature that fires in nearly every window has only the other test.
  if (!sample.quiet.empty()) add_questions(JudgedTest::detection, plain, batch, random);
  for (const std::vector<Item>& items : marked) add_questions(JudgedTest::fuzzing, items, batch, random);
}

void Judging::add_questions(JudgedTest test, std::vector<Item> items, Index batch, Random& random) {
  random.shuffle(items);
  for (Index i = 0; i < std::ssize(items); ++i) {
    if (i % batch == 0) questions_.push_back({test});
    questions_.back().items.push_back(std::move(items[i]));
  }
}

std::vector<std::string> Judging::prompts(const std::string& description, const std::string& control) const {
  std::vector<std::string> all;
  for (const Question& question : questions_) {
    const std::vector<std::string> excerpts = column(question.items, &Item::excerpt);
    all.push_back(judging_prompt(question.test, description, excerpts));
    all.push_back(judging_prompt(question.test, control, excerpts));
  }
  return all;
}

void Judging::take(Index place, std::string_view answer) {
  const auto& [test, items] = questions_.at(place / 2);
  Verdicts& own = test == JudgedTest::detection ? counts_.detection : counts_.fuzzing;
  Verdicts& control = test == JudgedTest::detection ? counts_.control_detection : counts_.control_fuzzing;
  const std::vector<std::optional<bool>> verdicts = verdicts_in(answer, std::ssize(items));
  for (std::size_t i = 0; i < items.size(); ++i)
    count_verdict(place % 2 == 0 ? own : control, items[i].deserves_yes, verdicts[i]);
  ++answers_;
}

std::optional<DescriptionScores> Judging::scores() const {
  DescriptionScores scores = counts_;
  if (!is_mostly_answered(scores.detection, scores.fuzzing) ||
      !is_mostly_answered(scores.control_detection, scores.control_fuzzing))
    return std::nullopt;
  scores.beats_chance =
      passes(scores.detection, scores.control_detection) || passes(scores.fuzzing, scores.control_fuzzing);
  return scores;
}

}  // namespace mechgraph
