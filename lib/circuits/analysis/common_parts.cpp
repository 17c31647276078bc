#include "circuits/analysis/common_parts.hpp"

#include <set>

namespace mechgraph {
namespace {

/// Each part is first left out on a few prompts, and on more only if that gives this share of the bound.
constexpr Index screening_prompts = 12;
constexpr double screened_share = 0.25;
constexpr Index measured_prompts = 100;

/// Collective. `without` has a circuit for each of the parts.
void measure(Evaluator evaluate, const std::vector<Circuit>& without, double kl_bound, std::vector<CommonPart>& parts) {
  evaluate.with_kl = true;
  const std::vector<Trial> screened = evaluate.first(screening_prompts)(without);
  std::vector<CommonPart*> doubtful;
  std::vector<Circuit> circuits;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (screened[i].kl < screened_share * kl_bound) continue;
    doubtful.push_back(&parts[i]);
    circuits.push_back(without[i]);
  }
  const std::vector<Trial> measured = evaluate.first(measured_prompts)(circuits);
  for (std::size_t i = 0; i < doubtful.size(); ++i) {
    doubtful[i]->kl_without = measured[i].kl;
    doubtful[i]->needed = measured[i].kl > kl_bound;
  }
  std::ranges::stable_sort(parts, std::greater(), &CommonPart::kl_without);
}

}  // namespace

CommonParts find_common_parts(const Evaluator& evaluate, const std::vector<Circuit>& circuits, const Circuit& allowed,
                              double kl_bound) {
  const EdgeGraph& graph = evaluate.graph();
  Circuit shared = allowed;
  std::vector<Index> circuits_with(graph.sources());
  for (const Circuit& circuit : circuits) {
    shared = shared & circuit;
    std::set<Index> sources;
    for (const Index edge : circuit.edges()) sources.insert(graph.source_of(edge));
    for (const Index source : sources) ++circuits_with[source];
  }

  CommonParts common;
  std::vector<Circuit> without;
  for (const Index edge : shared.edges()) {
    common.edges.push_back({graph.edge_name(edge)});
    without.push_back(allowed.with(edge, false));
  }
  measure(evaluate, without, kl_bound, common.edges);

  without.clear();
  for (Index node = 1; node < graph.sources(); ++node) {
    if (circuits_with[node] < std::ssize(circuits)) continue;
    common.nodes.push_back({graph.node_name(node)});
    Circuit& rest = without.emplace_back(allowed);
    for (Index destination = 0; destination < graph.destinations(); ++destination) {
      if (const Range edges = graph.edges_into(destination); node < edges.size()) rest.set(edges.begin + node, false);
    }
  }
  measure(evaluate, without, kl_bound, common.nodes);
  return common;
}

}  // namespace mechgraph
