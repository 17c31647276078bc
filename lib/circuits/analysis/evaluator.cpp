#include "circuits/analysis/evaluator.hpp"

#include <cmath>

#include "base/progress.hpp"

namespace mechgraph {
namespace {

/// The circuits that are scored together. It bounds the memory of the gates, and is enough to pay for loading each
/// batch.
constexpr Index most_at_once = 128;

std::vector<Gates> gates_of(std::span<const Circuit> circuits) {
  std::vector<Gates> gates(circuits.size());
  std::ranges::transform(circuits, gates.begin(), &Circuit::gates);
  return gates;
}

std::vector<Trial> averaged(const std::vector<std::vector<Outcome>>& all) {
  std::vector<Trial> trials;
  for (const std::vector<Outcome>& outcomes : all) {
    Trial& trial = trials.emplace_back(accuracy(outcomes));
    for (const Outcome& outcome : outcomes) {
      trial.logit_diff += double{outcome.logit_diff} / std::ssize(outcomes);
      trial.kl += double{outcome.kl} / std::ssize(outcomes);
      trial.loss += outcome.task_loss() / std::ssize(outcomes);
    }
  }
  return trials;
}

}  // namespace

std::vector<Trial> Evaluator::operator()(const std::vector<Circuit>& circuits) const {
  const Index count = std::ssize(circuits);
  if (count == 0) return {};
  if (count < 4 * Index{comm.size()}) {
    return averaged(evaluate_together(comm, *model, prompts, gates_of(circuits), with_kl));
  }
  const Index share = std::min(most_at_once, ceil_div(count, comm.size()));
  Progress progress("evaluate", "prompts", ceil_div(count, comm.size()) * std::ssize(prompts));
  std::vector<Trial> trials;
  while (std::ssize(trials) < count) {
    comm.stop_if_requested();
    const Index begin = std::min(std::ssize(trials) + comm.rank() * share, count);
    const std::vector<Gates> mine = gates_of(std::span(circuits).subspan(begin, std::min(share, count - begin)));
    const auto advance = [&](Index done) { progress.advance(done * std::ssize(mine)); };
    std::ranges::copy(comm.all_gather(averaged(model->evaluate(prompts, mine, with_kl, advance))),
                      std::back_inserter(trials));
  }
  if (std::ranges::any_of(trials, [](const Trial& trial) { return !std::isfinite(trial.logit_diff); })) {
    throw AgreedFailure("the model's logits are NaN or infinite");
  }
  return trials;
}

}  // namespace mechgraph
