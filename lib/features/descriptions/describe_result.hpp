#pragma once

#include "features/results/descriptions.hpp"
#include "job/document/document.hpp"
#include "load/hub/chat_client.hpp"

namespace mechgraph {

/// The accuracy on each test, averaged over the descriptions.
struct MeanAccuracies {
  double detection = NAN, fuzzing = NAN, control_detection = NAN, control_fuzzing = NAN;
};
MECHGRAPH_JSON(MeanAccuracies, detection, fuzzing, control_detection, control_fuzzing)

/// What `describe` prints. All but `usage` and `failed` count what earlier calls have done too.
struct DescribeResult {
  std::string llm, judge;
  /// The number of features that were chosen.
  Index features = 0;
  /// The chosen features' descriptions: those that `llm` wrote, or the imported ones.
  std::vector<Description> descriptions;
  /// How many of `descriptions` `judge` has scored, and how many of those beat chance.
  Index scored = 0, beat_chance = 0;
  MeanAccuracies means;
  /// By cause, the number of descriptions that could not be written or scored.
  std::map<std::string, Index> failed;
  ChatUsage usage;
  /// Whether there were answers, and none was of use.
  bool has_only_failed = false;
  /// These two are set only by a dry run.
  std::optional<Index> most_requests;
  std::optional<std::string> first_prompt;

  /// Sets the counts and means from the descriptions.
  void summarize();
};
MECHGRAPH_JSON(DescribeResult, llm, judge, features, descriptions, scored, beat_chance, means, failed, usage,
               most_requests, first_prompt)

/// The scores that `judge` gave the description. Null if it has given none.
const DescriptionScores* scores_by(const Description& description, const std::string& judge);

Document document_of(const DescribeResult& result);

}  // namespace mechgraph
