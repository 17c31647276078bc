#include "circuits/analysis/core.hpp"

#include "circuits/analysis/core_search.hpp"
#include "circuits/results/circuit_file.hpp"

namespace mechgraph {
namespace {

/// Also leaves the last intersection, path-filtered, in `pool`.
std::vector<ScoredIntersection> intersections(const Evaluator& test, const std::vector<Circuit>& circuits,
                                              const Circuit& allowed, Circuit& pool) {
  const std::vector<EdgeOverlap> overlaps = describe_overlap(test.graph(), circuits).cumulative;
  Circuit shared = allowed;
  std::vector<Circuit> pools;
  std::vector<Circuit> scored;
  for (const Circuit& circuit : circuits) {
    shared = shared & circuit;
    pool = pools.emplace_back(on_paths(test.graph(), shared));
    scored.insert(scored.end(), {pool, ~pool & allowed});
  }
  const std::vector<Trial> trials = test(scored);
  const auto controls = control_scores(test.comm, *test.model, test.prompts, pools);
  std::vector<ScoredIntersection> steps;
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    const double own = trials[2 * i].accuracy;
    steps.push_back({overlaps[i], std::ssize(steps) + 1, pools[i].size(), own, trials[2 * i + 1].accuracy,
                     confidence_interval(own, std::ssize(test.prompts)), controls[i]});
  }
  return steps;
}

std::vector<CoreRemoval> removals_from_model(const Evaluator& test, const Circuit& core, const Circuit& allowed) {
  const std::vector<Index> edges = core.edges();
  const Circuit none(test.graph(), false);
  std::vector<Circuit> removed{none};
  for (const Index edge : edges) {
    const std::size_t extended = std::ssize(edges) <= most_for_all_removals ? removed.size() : 1;
    for (std::size_t i = 0; i < extended; ++i) removed.push_back(removed[i].with(edge, true));
  }
  if (removed.back() != core) removed.push_back(core);
  std::ranges::stable_sort(removed, {}, &Circuit::size);

  std::vector<Circuit> rest(removed.size());
  std::ranges::transform(removed, rest.begin(), [&](const Circuit& cut) { return ~cut & allowed; });
  const std::vector<Trial> trials = test(rest);
  std::vector<CoreRemoval> rows;
  rows.reserve(removed.size());
  for (std::size_t i = 0; i < removed.size(); ++i) {
    rows.push_back({edge_names(test.graph(), removed[i]), trials[i].accuracy,
                    confidence_interval(trials[i].accuracy, std::ssize(test.prompts))});
  }
  return rows;
}

std::vector<CircuitWithoutCore> removals_from_circuits(const Evaluator& test, const Circuit& core,
                                                       const std::vector<Circuit>& circuits) {
  std::vector<Circuit> scored;
  for (const Circuit& circuit : circuits) scored.insert(scored.end(), {circuit, circuit & ~core});
  const std::vector<Trial> trials = test(scored);
  std::vector<CircuitWithoutCore> rows;
  rows.reserve(circuits.size());
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    rows.push_back(
        {circuits[i].size(), (circuits[i] & core).size(), trials[2 * i].accuracy, trials[2 * i + 1].accuracy});
  }
  return rows;
}

}  // namespace

Options CoreSettings::options() {
  return {
      number_option("core.min-accuracy", min_accuracy, 0, 1, "that a core must reach on validation"),
      integer_option("core.max-exhaustive", max_exhaustive, 0, 20,
                     "try all subsets of up to this number of edges; a larger intersection is first cut down greedily"),
      path_option("core.given", given, "a circuit to take as the core, in place of the search")};
}

CoreResult describe_core(const Evaluator& validation, const Evaluator& test, const std::vector<Circuit>& circuits,
                         const Circuit& allowed, const CoreSettings& settings) {
  const EdgeGraph& graph = test.graph();
  Circuit core;
  if (!settings.given.empty()) core = test.comm.agreed([&] { return CircuitFile(settings.given).circuit(graph); });
  Circuit pool;
  CoreResult result;
  result.cumulative = intersections(test, circuits, allowed, pool);
  if (settings.given.empty()) {
    const CoreSearch search = find_core(validation, pool, settings.min_accuracy, settings.max_exhaustive);
    result.search = {pool.size(),          search.trials,         std::ssize(validation.prompts),
                     search.is_exhaustive, settings.min_accuracy, search.constant_accuracy,
                     search.trial.accuracy};
    if (!search.found) return result;
    core = search.best;
  }
  core = core & allowed;
  result.found = true;
  result.edges = edge_names(graph, core);
  result.reads_input = on_paths(graph, core).size() > 0;
  result.scores.emplace(assess(test.comm, *test.model, test.prompts, core, allowed)).logit_diffs.reset();
  result.removals = removals_from_model(test, core, allowed);
  result.circuits = removals_from_circuits(test, core, circuits);
  return result;
}

}  // namespace mechgraph
