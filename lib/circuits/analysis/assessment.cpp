#include "circuits/analysis/assessment.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "parallel/partition.hpp"

namespace mechgraph {
namespace {

double mean(const std::vector<Outcome>& outcomes, float Outcome::* member) {
  double sum = 0;
  for (const Outcome& outcome : outcomes) sum += outcome.*member;
  return sum / std::ssize(outcomes);
}

/// How far a circuit's logit difference lies on the way from the empty model's to the full model's.
Json logit_diff_share(const std::vector<Outcome>& own, const std::vector<Outcome>& full,
                      const std::vector<Outcome>& empty) {
  const double base = mean(empty, &Outcome::logit_diff);
  const double whole = mean(full, &Outcome::logit_diff) - base;
  return std::abs(whole) > 1e-6 ? Json((mean(own, &Outcome::logit_diff) - base) / whole) : Json();
}

}  // namespace

std::vector<std::vector<Outcome>> evaluate_together(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                                    const std::vector<Gates>& gates, bool with_kl) {
  const Range mine = BlockPartition{std::ssize(prompts), comm.size()}.range(comm.rank());
  Progress progress("evaluate", "prompts", mine.size());
  auto outcomes = model.evaluate(prompts.subspan(mine.begin, mine.size()), gates, with_kl,
                                 [&](Index count) { progress.advance(count); });
  for (std::vector<Outcome>& each : outcomes) {
    each = comm.all_gather(each);
    if (!std::isfinite(mean(each, &Outcome::logit_diff)) && !each.empty())
      throw AgreedFailure("the model's logits are NaN or infinite");
  }
  return outcomes;
}

double accuracy(const std::vector<Outcome>& outcomes) {
  const Index right = std::ranges::count_if(outcomes, [](const Outcome& outcome) { return outcome.logit_diff > 0; });
  return static_cast<double>(right) / std::ssize(outcomes);
}

std::array<double, 2> confidence_interval(double share, Index count) {
  constexpr double z = 1.959964;
  const double added = z * z / count;
  const double center = (share + added / 2) / (1 + added);
  const double radius = std::sqrt(added * (share * (1 - share) + added / 4)) / (1 + added);
  return {std::max(center - radius, 0.0), std::min(center + radius, 1.0)};
}

bool is_clearly_above(double share, Index count, double baseline) {
  return share > baseline && (share == 1 || confidence_interval(share, count)[0] > baseline);
}

std::vector<Json> interchange_scores(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                     const std::vector<Circuit>& circuits) {
  std::vector<Json> scores(circuits.size());
  std::vector<Prompt> paired;
  std::ranges::copy_if(prompts, std::back_inserter(paired),
                       [](const Prompt& prompt) { return !prompt.corrupt.empty(); });
  if (model.ablation() != Ablation::zero || paired.empty()) return scores;
  std::vector<Gates> gates{Circuit(model.graph(), true).gates(), Circuit(model.graph(), false).gates()};
  std::ranges::transform(circuits, std::back_inserter(gates), &Circuit::gates);
  model.set_ablation(Ablation::interchange);
  const auto outcomes = evaluate_together(comm, model, paired, gates, false);
  model.set_ablation(Ablation::zero);
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    const std::vector<Outcome>& own = outcomes[2 + i];
    scores[i] = {{"items", paired.size()},
                 {"accuracy", accuracy(own)},
                 {"interval", confidence_interval(accuracy(own), std::ssize(own))},
                 {"logit_diff", mean(own, &Outcome::logit_diff)},
                 {"logit_diff_share", logit_diff_share(own, outcomes[0], outcomes[1])},
                 {"empty_accuracy", accuracy(outcomes[1])}};
  }
  return scores;
}

Json assess(const Communicator& comm, MaskedModel& model, Prompts prompts, const Circuit& circuit,
            const Circuit& allowed) {
  const EdgeGraph& graph = model.graph();
  // The full model comes first, since finding the target of the KL has just run it.
  const auto outcomes = evaluate_together(
      comm, model, prompts,
      {Circuit(graph, true).gates(), (~circuit & allowed).gates(), circuit.gates(), Circuit(graph, false).gates()},
      true);
  const std::vector<Outcome>& own = outcomes[2];
  return {{"edges", circuit.size()},
          {"density", static_cast<double>(circuit.size()) / graph.edges()},
          {"items", prompts.size()},
          {"accuracy", accuracy(own)},
          {"interval", confidence_interval(accuracy(own), std::ssize(own))},
          {"kl", mean(own, &Outcome::kl)},
          {"logit_diff", mean(own, &Outcome::logit_diff)},
          {"logit_diffs", column(own, &Outcome::logit_diff)},
          {"full_accuracy", accuracy(outcomes[0])},
          {"full_logit_diff", mean(outcomes[0], &Outcome::logit_diff)},
          {"complement_accuracy", accuracy(outcomes[1])},
          {"empty_accuracy", accuracy(outcomes[3])},
          {"empty_logit_diff", mean(outcomes[3], &Outcome::logit_diff)},
          {"logit_diff_share", logit_diff_share(own, outcomes[0], outcomes[3])},
          {"interchange", interchange_scores(comm, model, prompts, {circuit}).front()}};
}

}  // namespace mechgraph
