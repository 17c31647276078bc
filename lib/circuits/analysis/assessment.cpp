#include "circuits/analysis/assessment.hpp"

#include <cmath>
#include <map>

#include "base/progress.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

double mean(const std::vector<Outcome>& outcomes, float Outcome::* member) {
  double sum = 0;
  for (const Outcome& outcome : outcomes) sum += outcome.*member;
  return sum / std::ssize(outcomes);
}

/// How far a circuit's logit difference lies on the way from the empty model's to the full model's.
double logit_diff_share(const std::vector<Outcome>& own, const std::vector<Outcome>& full,
                        const std::vector<Outcome>& empty) {
  const double base = mean(empty, &Outcome::logit_diff);
  const double whole = mean(full, &Outcome::logit_diff) - base;
  return std::abs(whole) > 1e-6 ? (mean(own, &Outcome::logit_diff) - base) / whole : NAN;
}

/// `full` has the full model's outcomes on the prompts, or is empty.
std::vector<std::optional<ControlScores>> under_control(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                                        const std::vector<Circuit>& circuits,
                                                        const std::vector<float>& means, std::vector<Outcome> full) {
  std::vector<std::optional<ControlScores>> scores(circuits.size());
  std::vector<Prompt> paired;
  std::ranges::copy_if(prompts, std::back_inserter(paired),
                       [&](const Prompt& prompt) { return !means.empty() || !prompt.corrupt.empty(); });
  if (model.ablation() != Ablation::zero || paired.empty()) return scores;
  if (full.size() != paired.size())
    full = evaluate_together(comm, model, paired, {Circuit(model.graph(), true).gates()}, false).front();
  std::vector<Gates> gates{Circuit(model.graph(), false).gates()};
  std::ranges::transform(circuits, std::back_inserter(gates), &Circuit::gates);
  model.set_ablation(means.empty() ? Ablation::interchange : Ablation::mean, means);
  const auto outcomes = evaluate_together(comm, model, paired, gates, false);
  model.set_ablation(Ablation::zero);
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    const std::vector<Outcome>& own = outcomes[1 + i];
    scores[i] = {std::ssize(paired),
                 accuracy(own),
                 confidence_interval(accuracy(own), std::ssize(own)),
                 mean(own, &Outcome::logit_diff),
                 logit_diff_share(own, full, outcomes[0]),
                 accuracy(outcomes[0])};
  }
  return scores;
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

AccuracyInterval confidence_interval(double share, Index count) {
  constexpr double z = 1.959964;
  const double added = z * z / count;
  const double center = (share + added / 2) / (1 + added);
  const double radius = std::sqrt(added * (share * (1 - share) + added / 4)) / (1 + added);
  return {std::max(center - radius, 0.0), std::min(center + radius, 1.0)};
}

bool is_clearly_above(double share, Index count, double baseline) {
  return share > baseline && (share == 1 || confidence_interval(share, count)[0] > baseline);
}

double best_constant_accuracy(Prompts prompts) {
  // For each token, how often it is good and how often bad.
  std::map<TokenId, std::array<double, 2>> counts;
  const auto count = [&](const Prompt& prompt, double weight) {
    for (const TokenId token : prompt.good) counts[token][0] += weight;
    for (const TokenId token : prompt.bad) counts[token][1] += weight;
  };
  const auto mean_odds = [&](const std::vector<TokenId>& tokens) {
    double sum = 0;
    for (const TokenId token : tokens) sum += std::log((counts[token][0] + 1) / (counts[token][1] + 1));
    return sum / std::ssize(tokens);
  };
  for (const Prompt& prompt : prompts) count(prompt, 1);
  double right = 0;
  for (const Prompt& prompt : prompts) {
    count(prompt, -1);
    const double margin = mean_odds(prompt.good) - mean_odds(prompt.bad);
    if (margin >= 0) right += margin > 0 ? 1 : 0.5;
    count(prompt, 1);
  }
  return std::max(right / std::ssize(prompts), 0.5);
}

double baseline_accuracy(Prompts prompts, Ablation ablation, double empty_accuracy) {
  return std::max(empty_accuracy, ablation == Ablation::interchange ? 0.5 : best_constant_accuracy(prompts));
}

std::vector<std::optional<ControlScores>> control_scores(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                                         const std::vector<Circuit>& circuits,
                                                         const std::vector<float>& means) {
  return under_control(comm, model, prompts, circuits, means, {});
}

CircuitScores assess(const Communicator& comm, MaskedModel& model, Prompts prompts, const Circuit& circuit,
                     const Circuit& allowed, const std::optional<Circuit>& unpolished,
                     const std::vector<float>& means) {
  const EdgeGraph& graph = model.graph();
  std::vector<Circuit> circuits{circuit};
  if (unpolished) circuits.push_back(*unpolished);
  std::vector<Gates> gates{Circuit(graph, true).gates(), (~circuit & allowed).gates(), Circuit(graph, false).gates()};
  std::ranges::transform(circuits, std::back_inserter(gates), &Circuit::gates);
  const auto outcomes = evaluate_together(comm, model, prompts, gates, true);
  const std::vector<Outcome>& full = outcomes[0];
  const std::vector<Outcome>& empty = outcomes[2];
  const auto controls = under_control(comm, model, prompts, circuits, means, full);
  const auto scores_of = [&](std::size_t i) {
    const std::vector<Outcome>& own = outcomes[3 + i];
    return MaskScores{.edges = circuits[i].size(),
                      .density = static_cast<double>(circuits[i].size()) / graph.edges(),
                      .accuracy = accuracy(own),
                      .interval = confidence_interval(accuracy(own), std::ssize(own)),
                      .kl = mean(own, &Outcome::kl),
                      .logit_diff = mean(own, &Outcome::logit_diff),
                      .logit_diff_share = logit_diff_share(own, full, empty),
                      .interchange = means.empty() ? controls[i] : std::nullopt,
                      .mean_ablation = means.empty() ? std::nullopt : controls[i]};
  };
  CircuitScores scores{scores_of(0)};
  scores.items = std::ssize(prompts);
  scores.complement_accuracy = accuracy(outcomes[1]);
  scores.full_accuracy = accuracy(full);
  scores.full_logit_diff = mean(full, &Outcome::logit_diff);
  scores.empty_accuracy = accuracy(empty);
  scores.empty_logit_diff = mean(empty, &Outcome::logit_diff);
  scores.empty_kl = mean(empty, &Outcome::kl);
  scores.constant_accuracy = best_constant_accuracy(prompts);
  scores.logit_diffs = column(outcomes[3], &Outcome::logit_diff);
  if (unpolished) scores.unpolished = scores_of(1);
  return scores;
}

}  // namespace mechgraph
