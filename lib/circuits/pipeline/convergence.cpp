#include "circuits/pipeline/convergence.hpp"

#include <cmath>

#include "circuits/analysis/assessment.hpp"

namespace mechgraph {

ValidationScores validate(const Problem& problem, const Circuit& circuit) {
  constexpr std::size_t most_training_prompts = 200;
  const Prompts prompts = problem.validation.empty()
                              ? problem.training.first(std::min(most_training_prompts, problem.training.size()))
                              : problem.validation;
  const auto accuracy_of = [&](const Circuit& edges) {
    // The accuracy comes in fp32, so round it to a whole number of items.
    const auto items = static_cast<double>(prompts.size());
    return std::round(problem.fit(prompts, edges, Loss::task).accuracy * items) / items;
  };
  return {std::ssize(prompts), accuracy_of(circuit), accuracy_of(Circuit(problem.graph(), true)),
          baseline_accuracy(prompts, problem.model->ablation(), accuracy_of(Circuit(problem.graph(), false)))};
}

std::string shortfall(const ValidationScores& scores) {
  if (scores.accuracy < least_passing_accuracy(scores.full_accuracy)) {
    return fmt::format("it scores {} on validation, and the full model {}", percentage(scores.accuracy),
                       percentage(scores.full_accuracy));
  }
  const double baseline = scores.baseline_accuracy.value_or(0.5);
  if (is_clearly_above(scores.accuracy, scores.items, baseline)) return "";
  return fmt::format(
      "it scores {} on {} prompts of validation, which is not clearly above the {} that the empty circuit or a "
      "constant answer gets",
      percentage(scores.accuracy), scores.items, percentage(baseline));
}

}  // namespace mechgraph
