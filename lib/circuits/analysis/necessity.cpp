#include "circuits/analysis/necessity.hpp"

#include <algorithm>
#include <map>

namespace mechgraph {
namespace {

/// A margin, so that a loss of exactly the stated share counts.
constexpr double rounding = 1e-9;

/// The edges that might stand in for `edge`, the most frequent in `others` first.
std::vector<Index> candidates_for(const EdgeGraph& graph, Index edge, const Circuit& circuit,
                                  const std::vector<Circuit>& others, Index limit) {
  std::map<Index, Index> votes;
  for (const Circuit& other : others) {
    if (other.has(edge)) continue;
    for (const Index rival : (other & ~circuit).edges()) {
      if (graph.source_of(rival) == graph.source_of(edge) || graph.destination_of(rival) == graph.destination_of(edge))
        ++votes[rival];
    }
  }
  std::vector<Index> rivals;
  rivals.reserve(votes.size());
  for (const auto& [rival, count] : votes) rivals.push_back(rival);
  std::ranges::stable_sort(rivals, std::greater(), [&](Index rival) { return votes[rival]; });
  rivals.resize(std::min(limit, std::ssize(rivals)));
  return rivals;
}

/// The accuracy of `circuit` with each of the edges switched to `on`.
std::vector<EdgeTrial> try_each(const Evaluator& evaluate, const Circuit& circuit, const std::vector<Index>& edges,
                                bool on) {
  std::vector<Circuit> changed(edges.size());
  std::ranges::transform(edges, changed.begin(), [&](Index edge) { return circuit.with(edge, on); });
  const std::vector<Trial> trials = evaluate(changed);
  std::vector<EdgeTrial> results(edges.size());
  for (std::size_t i = 0; i < edges.size(); ++i) results[i] = {edges[i], trials[i].accuracy};
  return results;
}

}  // namespace

Options NecessitySettings::options() {
  return {number_option("census.drop", drop, 1e-3, 1, "an edge is necessary if so much accuracy is lost without it"),
          integer_option("census.screen", screen, 1, 1 << 20, "all", "prompts on which each edge is tried first"),
          integer_option("census.candidates", candidates, 0, 1 << 20, "stand-ins to try for each necessary edge")};
}

Necessity find_necessary_edges(const Evaluator& evaluate, const Circuit& circuit, const std::vector<Circuit>& others,
                               const NecessitySettings& settings) {
  const std::vector<Outcome> outcomes =
      evaluate_together(evaluate.comm, *evaluate.model, evaluate.prompts, {circuit.gates()}, false).front();
  Necessity result{accuracy(outcomes)};
  std::vector<Prompt> right;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i].logit_diff > 0 && std::ssize(right) < settings.screen) right.push_back(evaluate.prompts[i]);
  }
  // Tries on all prompts the edges whose accuracy on the screen is `promising`.
  const auto screened = [&](const Circuit& base, std::vector<Index> edges, bool on, const auto& promising) {
    if (!right.empty()) {
      std::vector<EdgeTrial> rough = try_each({evaluate.comm, evaluate.model, right}, base, edges, on);
      std::erase_if(rough, [&](const EdgeTrial& trial) { return !promising(trial.accuracy); });
      edges = column(rough, &EdgeTrial::edge);
    }
    return try_each(evaluate, base, edges, on);
  };

  for (const auto& [edge, without] :
       screened(circuit, circuit.edges(), false, [](double share) { return share < 1; })) {
    if (result.accuracy - without < settings.drop - rounding) continue;
    std::vector<EdgeTrial> stand_ins = screened(
        circuit.with(edge, false), candidates_for(evaluate.graph(), edge, circuit, others, settings.candidates), true,
        [&](double share) { return share >= 1 - 2 * settings.drop; });
    std::erase_if(stand_ins, [&](const EdgeTrial& trial) {
      return result.accuracy - trial.accuracy > settings.drop / 2 + rounding;
    });
    std::ranges::stable_sort(stand_ins, std::greater(), &EdgeTrial::accuracy);
    result.edges.push_back({edge, without, std::move(stand_ins)});
  }
  std::ranges::stable_sort(result.edges, {}, &NecessaryEdge::accuracy_without);
  return result;
}

}  // namespace mechgraph
