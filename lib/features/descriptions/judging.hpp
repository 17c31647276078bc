#pragma once

#include "base/random.hpp"
#include "features/descriptions/prompts.hpp"
#include "features/results/descriptions.hpp"

// In detection, the judge gets windows in which the feature fires and as many in which it does not, without marks. In
// fuzzing it gets the former twice: with marks on the tokens that have at least a quarter of the window's highest
// activation, and with as many marks on silent tokens. The windows are drawn from all in which the feature fires,
// however weakly. A description stays unscored if its feature fires in fewer than four held-out windows.

namespace mechgraph {

/// With fewer held-out windows in which a feature fires, even a faultless judge would not beat chance.
inline constexpr Index least_test_windows = 4;

bool can_be_scored(const FeatureSample& sample);

/// The p-value of Fisher's one-sided exact test: how often a blind judge that says yes as often gets at least as many
/// hits.
double chance_of(const Verdicts& verdicts);

/// The scoring of one description: what to ask the judge, and what comes of its answers.
class Judging {
 public:
  /// A request has at most `batch` windows.
  Judging(const FeatureSample& sample, const Vocabulary& vocabulary, Index batch, Random random);

  /// Each question twice: for the description, and then for the control.
  std::vector<std::string> prompts(const std::string& description, const std::string& control) const;
  /// Records the answer to the prompt at `place` in `prompts`.
  void take(Index place, std::string_view answer);
  bool is_over() const { return answers_ == 2 * std::ssize(questions_); }

  /// The scores, with `judge`, `control_feature` and `fingerprint` left unset. None if the judge has passed over most
  /// windows of the description or of the control, which says nothing about either.
  std::optional<DescriptionScores> scores() const;

 private:
  struct Item {
    std::string excerpt;
    bool deserves_yes;
  };
  struct Question {
    JudgedTest test;
    std::vector<Item> items;
  };

  void add_questions(JudgedTest test, std::vector<Item> items, Index batch, Random& random);

  std::vector<Question> questions_;
  Index answers_ = 0;
  DescriptionScores counts_;
};

}  // namespace mechgraph
