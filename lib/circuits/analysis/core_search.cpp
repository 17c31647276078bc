#include "circuits/analysis/core_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/progress.hpp"

namespace mechgraph {
namespace {

/// Ranking the edges takes a pass for each, and so uses few prompts. A cut is checked on all.
constexpr Index ranking_prompts = 32;
/// When even the most harmless edge cannot go, this many of the next are tried one by one.
constexpr Index single_cuts = 8;
constexpr std::size_t subsets_at_once = 4096;

class Searcher {
 public:
  Searcher(const Evaluator& evaluate, double min_accuracy) : evaluate_(evaluate), min_accuracy_(min_accuracy) {
    const double empty = evaluate.of(Circuit(evaluate.graph(), false)).accuracy;
    result.constant_accuracy = baseline_accuracy(evaluate.prompts, evaluate.model->ablation(), empty);
  }

  /// Cuts edges from the pool until it has at most `size`, or none can go.
  Circuit cut_down(Circuit pool, Index size);
  void try_subsets(const Circuit& pool);

  CoreSearch result{.trial = {.accuracy = -1}};

 private:
  /// The pool's edges, the least needed first.
  std::vector<Index> ranked_edges(const Circuit& pool);
  bool passes(const Circuit& circuit, const Trial& trial) const;
  void consider(const Circuit& circuit, const Trial& trial);

  Evaluator evaluate_;
  double min_accuracy_;
};

bool Searcher::passes(const Circuit& circuit, const Trial& trial) const {
  return trial.accuracy >= min_accuracy_ &&
         is_clearly_above(trial.accuracy, std::ssize(evaluate_.prompts), result.constant_accuracy) &&
         on_paths(evaluate_.graph(), circuit).size() > 0;
}

void Searcher::consider(const Circuit& circuit, const Trial& trial) {
  const auto key = [&](const Circuit& edges, const Trial& score) {
    const bool reaches = passes(edges, score);
    return std::tuple(reaches, reaches ? -edges.size() : 0, score.accuracy, -score.loss);
  };
  ++result.trials;
  if (key(circuit, trial) <= key(result.best, result.trial)) return;
  result.best = circuit;
  result.trial = trial;
  result.found = passes(circuit, trial);
}

std::vector<Index> Searcher::ranked_edges(const Circuit& pool) {
  std::vector<Index> edges = pool.edges();
  std::vector<Circuit> without(edges.size());
  std::ranges::transform(edges, without.begin(), [&](Index edge) { return pool.with(edge, false); });
  const std::vector<Trial> trials = evaluate_.first(ranking_prompts)(without);
  result.trials += std::ssize(trials);
  std::vector<double> loss(evaluate_.graph().edges());
  for (std::size_t i = 0; i < edges.size(); ++i) loss[edges[i]] = trials[i].loss;
  std::ranges::stable_sort(edges, {}, [&](Index edge) { return loss[edge]; });
  return edges;
}

Circuit Searcher::cut_down(Circuit pool, Index size) {
  const EdgeGraph& graph = evaluate_.graph();
  Trial current = evaluate_.of(pool);
  consider(pool, current);
  for (bool was_cut = true; was_cut && pool.size() > size;) {
    note(fmt::format("core: {} edges score {:.1f}% on validation", pool.size(), 100 * current.accuracy));
    const std::vector<Index> ranked = ranked_edges(pool);
    const Index edges = std::ssize(ranked);
    std::vector<std::span<const Index>> cuts;
    for (Index count = std::min(edges / 3, edges - size); count > 1; count /= 2)
      cuts.push_back(std::span(ranked).first(count));
    for (Index i = 0; i < std::min(single_cuts, edges); ++i) cuts.push_back(std::span(ranked).subspan(i, 1));

    // A pool that does not reach the accuracy may have a subset that does, so it need only not get worse.
    was_cut = std::ranges::any_of(cuts, [&](std::span<const Index> cut) {
      const Circuit rest = without_dead_ends(graph, pool & ~Circuit::of(graph, cut));
      const Trial trial = evaluate_.of(rest);
      consider(rest, trial);
      if (!passes(rest, trial) && (passes(pool, current) || trial.accuracy < current.accuracy)) return false;
      pool = rest;
      current = trial;
      return true;
    });
  }
  return pool;
}

void Searcher::try_subsets(const Circuit& pool) {
  const EdgeGraph& graph = evaluate_.graph();
  const std::vector<Index> edges = pool.edges();
  for (Index size = 0; size <= std::ssize(edges) && (!result.found || result.best.size() >= size); ++size) {
    // The last edges change fastest, since a change there needs the least computed again.
    std::vector<char> chosen(edges.size());
    std::fill_n(chosen.begin(), size, 1);
    std::vector<Circuit> subsets;
    for (bool more = true; more;) {
      Circuit subset(graph, false);
      for (std::size_t i = 0; i < edges.size(); ++i) subset.set(edges[i], chosen[i] != 0);
      // A subset with a dead end computes the same as a smaller one, and is skipped.
      if (without_dead_ends(graph, subset) == subset) subsets.push_back(std::move(subset));
      more = std::ranges::prev_permutation(chosen).found;
      if (more && subsets.size() < subsets_at_once) continue;
      const std::vector<Trial> trials = evaluate_(subsets);
      for (std::size_t i = 0; i < subsets.size(); ++i) consider(subsets[i], trials[i]);
      subsets.clear();
    }
  }
}

}  // namespace

CoreSearch find_core(const Evaluator& evaluate, const Circuit& pool, double min_accuracy, Index max_exhaustive) {
  Searcher searcher(evaluate, min_accuracy);
  searcher.result.is_exhaustive = pool.size() <= max_exhaustive;
  const Circuit rest = searcher.result.is_exhaustive ? pool : searcher.cut_down(pool, max_exhaustive);
  if (rest.size() <= max_exhaustive) searcher.try_subsets(rest);
  return searcher.result;
}

}  // namespace mechgraph
