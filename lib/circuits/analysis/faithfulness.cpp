#include "circuits/analysis/faithfulness.hpp"

#include <cmath>

namespace mechgraph {
namespace {

/// The shares of the edges at which the curve is measured, in thousandths.
constexpr std::array<Index, 10> shares{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000};

}  // namespace

EdgeFaithfulnessCurve faithfulness_curve(const Evaluator& evaluate, std::span<const float> keys,
                                         const Circuit& allowed) {
  const EdgeGraph& graph = evaluate.graph();
  std::vector<Circuit> circuits;
  circuits.reserve(shares.size() + 2);
  // MIB prunes nodes that lack inputs or outputs.
  for (const Index share : shares)
    circuits.push_back(on_paths(graph, Circuit::highest(keys, graph.edges() * share / 1000, allowed)));
  circuits.insert(circuits.end(), {Circuit(graph, true), Circuit(graph, false)});
  const std::vector<Trial> trials = evaluate(circuits);
  const double full = trials[shares.size()].logit_diff;
  const double empty = trials.back().logit_diff;
  evaluate.comm.agree([&] {
    if (std::abs(full - empty) > 1e-6) return;
    bad_input("faithfulness is undefined, since the full and the empty model have the same logit difference");
  });

  EdgeFaithfulnessCurve curve{.full_logit_diff = full, .empty_logit_diff = empty};
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double faithfulness = (trials[i].logit_diff - empty) / (full - empty);
    // The trapezoid rule.
    const double width = (shares.at(std::min(i + 1, shares.size() - 1)) - shares.at(i == 0 ? 0 : i - 1)) / 2000.0;
    curve.area += width * faithfulness;
    curve.distance += width * std::abs(1 - faithfulness);
    curve.points.push_back({shares.at(i) / 1000.0, circuits[i].size(), faithfulness, trials[i].accuracy});
  }
  return curve;
}

}  // namespace mechgraph
