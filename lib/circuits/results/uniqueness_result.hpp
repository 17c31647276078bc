#pragma once

#include "circuits/results/searched_sets.hpp"

// The result of `circuit study uniqueness` for faithful circuits. docs/circuits.md defines its terms.

// The verdict is "undecided" if the first circuit is not clearly above the baseline or leaves over a quarter of the
// empty circuit's KL, if no second circuit is faithful, or if the control is faithful and mostly wrong. The control has
// the second circuits' size, and is trained on the sum of the KL and the task's loss. All eight searches have 600 steps
// of 6 prompts. A common part is left out on 12 test prompts, and on 100 if that gives a quarter of the bound.

namespace mechgraph {

/// The best circuit that was found under a budget on the edges that it shares with the first.
struct SecondCircuit {
  std::string file;
  /// Both are shares of the first circuit's edges.
  double budget = 0, overlap = 0;
  Index edges = 0, shared = 0;
  double kl = 0, accuracy = 0;
  bool faithful = false;
};
MECHGRAPH_JSON(SecondCircuit, file, budget, overlap, edges, shared, kl, accuracy, faithful)

/// An edge, head or MLP that all faithful circuits have.
struct CommonPart {
  std::string name;
  /// The whole model's KL without it. Unset where a few prompts showed that to be small.
  std::optional<double> kl_without;
  /// Whether that KL is above the bound.
  bool needed = false;
};
MECHGRAPH_JSON(CommonPart, name, kl_without, needed)

struct CommonParts {
  std::vector<CommonPart> edges, nodes;
};
MECHGRAPH_JSON(CommonParts, edges, nodes)

/// The search for the wrong answers. Its accuracy is on those.
struct WrongAnswers {
  Index edges = 0;
  double kl = 0, accuracy = 0;
  bool works = false;
};
MECHGRAPH_JSON(WrongAnswers, edges, kl, accuracy, works)

struct FaithfulUniqueness {
  std::vector<SearchedSet> sets;
  FoundCircuit first;
  /// The highest KL that counts as faithful.
  double kl_bound = 0;
  /// By falling budget.
  std::vector<SecondCircuit> seconds;
  WrongAnswers wrong_answers;
  /// The least overlap of a faithful circuit with the first.
  double forced = 1;
  /// The verdict as one word, and explained in sentences.
  std::string verdict, text;
  CommonParts common;
};
MECHGRAPH_JSON(FaithfulUniqueness, sets, first, kl_bound, seconds, wrong_answers, forced, verdict, text, common)

/// From `first`, and from the sizes and scores of `seconds` and `wrong_answers`, fills in all but `common`.
void judge_uniqueness(FaithfulUniqueness& study);

Document faithful_uniqueness_document(const FaithfulUniqueness& study);

}  // namespace mechgraph
