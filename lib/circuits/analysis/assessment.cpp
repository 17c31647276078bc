#include "circuits/analysis/assessment.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/table.hpp"
#include "parallel/partition.hpp"

namespace mechgraph {
namespace {

double mean(const std::vector<Outcome>& outcomes, float Outcome::* member) {
  double sum = 0;
  for (const Outcome& outcome : outcomes) sum += outcome.*member;
  return sum / std::ssize(outcomes);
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
      fail("the model's logits are NaN or infinite");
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
          {"empty_accuracy", accuracy(outcomes[3])}};
}

std::string describe_scores(const Json& scores) {
  return fmt::format("{} edges ({}), accuracy {} ({}) on {} prompts, KL {}\n  complement {}, full model {}, empty {}\n",
                     with_commas(scores.at("edges")), percentage(scores.at("density")),
                     percentage(scores.at("accuracy")), percent_range(scores.at("interval")),
                     with_commas(scores.at("items")), figure(scores.at("kl"), 3),
                     percentage(scores.at("complement_accuracy")), percentage(scores.at("full_accuracy")),
                     percentage(scores.at("empty_accuracy")));
}

std::string percent_range(const Json& interval) {
  return fmt::format("{:.1f} to {:.1f}", 100 * interval.at(0).get<double>(), 100 * interval.at(1).get<double>());
}

}  // namespace mechgraph
