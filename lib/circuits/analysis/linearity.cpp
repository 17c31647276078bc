#include "circuits/analysis/linearity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

using Values = std::vector<double>;

constexpr std::array cut_shares{0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.9, 0.97};
constexpr Index draws = 4;
/// The sizes of the sets that are matched, as shares of the edges. The last is as dense as a sheaf.
constexpr std::array matched_shares{0.0003, 0.003, 0.03};
/// How many times as many edges a match may take as its target. Only the weaker edges are left for it.
constexpr Index match_growth = 5;

Values minus(Values a, const Values& b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

double rms(const Values& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / std::ssize(values));
}

double share_positive(const Values& values) {
  return static_cast<double>(std::ranges::count_if(values, [](double d) { return d > 0; })) / std::ssize(values);
}

/// Collective. [circuits][prompts]
std::vector<Values> logit_diffs(const Evaluator& evaluate, const std::vector<Circuit>& circuits) {
  std::vector<Gates> gates(circuits.size());
  std::ranges::transform(circuits, gates.begin(), &Circuit::gates);
  std::vector<Values> all;
  for (const auto& outcomes : evaluate_together(evaluate.comm, *evaluate.model, evaluate.prompts, gates, false)) {
    std::ranges::transform(outcomes, std::back_inserter(all.emplace_back()), &Outcome::logit_diff);
  }
  return all;
}

/// What both tests share: the test prompts, their effects, and their logit differences in the full model.
struct Reference {
  Evaluator test;
  Circuit allowed;
  EdgeEffects effects{test, allowed};
  Values full = logit_diffs(test, {allowed}).front();

  Values predicted(const Circuit& circuit) const { return minus(full, effects.summed(allowed & ~circuit)); }
};

LinearExpansion test_expansion(const Reference& reference, double share, Index seed) {
  const EdgeGraph& graph = reference.test.graph();
  std::vector<Index> edges = reference.allowed.edges();
  const auto count = static_cast<Index>(std::ceil(share * std::ssize(edges)));
  std::vector<Circuit> circuits;
  for (Index draw = 0; draw < draws; ++draw) {
    Random(seed, "cut", count * draws + draw).shuffle(edges);
    circuits.push_back(Circuit::of(graph, std::span(edges).subspan(count)));
  }
  const std::vector<Values> found = logit_diffs(reference.test, circuits);
  Values changes;
  Values errors;
  Values agreements;
  for (Index draw = 0; draw < draws; ++draw) {
    const Values predicted = reference.predicted(circuits[draw]);
    for (std::size_t i = 0; i < predicted.size(); ++i) {
      changes.push_back(found[draw][i] - reference.full[i]);
      errors.push_back(found[draw][i] - predicted[i]);
      agreements.push_back(found[draw][i] * predicted[i]);
    }
  }
  return {share, count, rms(changes), rms(errors), share_positive(agreements)};
}

EffectMatch test_match(const Reference& reference, const EdgeEffects& fitted, const Circuit& first) {
  const Circuit& allowed = reference.allowed;
  const Circuit second = fitted.match(first, allowed & ~first, match_growth * first.size());
  const std::vector<Values> found = logit_diffs(reference.test, {first, second, allowed & ~first, allowed & ~second});
  std::vector<MatchedEdges> sets;
  for (const auto& [circuit, alone] : {std::pair{&first, found[0]}, {&second, found[1]}}) {
    sets.push_back({circuit->size(), share_positive(reference.predicted(*circuit)), share_positive(alone)});
  }
  return {.sets = sets,
          .effect = rms(reference.effects.summed(first)),
          .fitted_gap = rms(minus(fitted.summed(first), fitted.summed(second))),
          .linear_gap = rms(minus(reference.effects.summed(first), reference.effects.summed(second))),
          .gap_alone = rms(minus(found[0], found[1])),
          .gap_when_cut = rms(minus(found[2], found[3]))};
}

}  // namespace

EdgeEffects::EdgeEffects(const Evaluator& evaluate, const Circuit& allowed) : prompts_(std::ssize(evaluate.prompts)) {
  const Range mine = BlockPartition{prompts_, evaluate.comm.size()}.range(evaluate.comm.rank());
  const Gates gates = allowed.gates();
  values_.resize(gates.size() * prompts_);
  Progress progress("effects", "prompts", mine.size());
  for (Index prompt = mine.begin; prompt < mine.end; ++prompt) {
    // Negated, since `Loss::logit_diff` is minus the logit difference.
    const Gradient gradient =
        evaluate.model->gradient(evaluate.prompts.subspan(prompt, 1), gates, allowed, Loss::logit_diff);
    for (Index edge = 0; edge < std::ssize(gates); ++edge) values_[edge * prompts_ + prompt] = -gradient.gates[edge];
    progress.advance(1);
  }
  evaluate.comm.sum_in_place(values_);
}

std::vector<double> EdgeEffects::summed(const Circuit& circuit) const {
  Values sum(prompts_);
  for (const Index edge : circuit.edges()) std::ranges::transform(sum, of(edge), sum.begin(), std::plus());
  return sum;
}

Circuit EdgeEffects::match(const Circuit& target, const Circuit& pool, Index limit) const {
  Values missing = summed(target);
  const std::vector<Index> edges = pool.edges();
  Circuit left = pool;
  Values gains(edges.size());
  for (Index taken = 0; taken < std::min(limit, std::ssize(edges)); ++taken) {
#pragma omp parallel for
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const std::span<const float> effect = of(edges[i]);
      double gain = 0;
#pragma omp simd reduction(+ : gain)
      for (Index prompt = 0; prompt < prompts_; ++prompt)
        gain += effect[prompt] * (2 * missing[prompt] - effect[prompt]);
      gains[i] = left.has(edges[i]) ? gain : 0;
    }
    const auto best = std::ranges::max_element(gains);
    if (*best <= 0) break;
    const Index edge = edges[best - gains.begin()];
    left.set(edge, false);
    std::ranges::transform(missing, of(edge), missing.begin(), std::minus());
  }
  return pool & ~left;
}

LinearityTests describe_linearity(const Evaluator& fit, const Evaluator& test, const Circuit& allowed, Index seed) {
  const Reference reference{test, allowed};
  LinearityTests result;
  result.items = std::ssize(test.prompts);
  result.fitted_items = std::ssize(fit.prompts);
  result.full_accuracy = share_positive(reference.full);
  result.margin = rms(reference.full);
  for (const double share : cut_shares) result.expansion.push_back(test_expansion(reference, share, seed));

  const EdgeEffects fitted(fit, allowed);
  std::vector<float> totals(test.graph().edges());
  for (Index edge = 0; edge < std::ssize(totals); ++edge)
    totals[edge] = std::accumulate(fitted.of(edge).begin(), fitted.of(edge).end(), 0.0F);
  for (const double share : matched_shares) {
    const auto count = static_cast<Index>(std::ceil(share * allowed.size()));
    result.matches.push_back(test_match(reference, fitted, Circuit::highest(totals, count, allowed)));
  }
  return result;
}

}  // namespace mechgraph
