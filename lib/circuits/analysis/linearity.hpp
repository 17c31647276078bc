#pragma once

#include "circuits/analysis/evaluator.hpp"
#include "circuits/results/study_results.hpp"

// `expansion` cuts 0.1 to 97% of the edges at random, four times each. `matches` takes the 0.03, 0.3 or 3% of the edges
// with the highest effect. The gap between that set and its match is given on the training prompts (`fitted_gap`), on
// test prompts (`linear_gap`), and in the model when each is cut (`gap_when_cut`) or runs alone (`gap_alone`).

namespace mechgraph {

/// J: the derivative of each prompt's logit difference by each gate, at the full model.
class EdgeEffects {
 public:
  /// Collective. A backward pass for each prompt.
  EdgeEffects(const Evaluator& evaluate, const Circuit& allowed);

  /// The edge's effect on each prompt.
  std::span<const float> of(Index edge) const { return std::span(values_).subspan(edge * prompts_, prompts_); }
  std::vector<double> summed(const Circuit& circuit) const;

  /// Edges of `pool` whose effects add up to those of `target`. Each is the one that most lowers the squared error,
  /// until none does or there are `limit`.
  Circuit match(const Circuit& target, const Circuit& pool, Index limit) const;

 private:
  Index prompts_;
  /// [edges, prompts]
  std::vector<float> values_;
};

/// Collective. Tests Appendix A of the circuit paper. `expansion`: how well the summed effects predict the model when
/// random edges are cut. `matches`: disjoint sets with the same summed effect on the prompts of `fit`, and what they do
/// in the model on those of `test`. The setting is left to the caller.
LinearityTests describe_linearity(const Evaluator& fit, const Evaluator& test, const Circuit& allowed, Index seed);

}  // namespace mechgraph
