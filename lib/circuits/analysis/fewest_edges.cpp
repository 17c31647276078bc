#include "circuits/analysis/fewest_edges.hpp"

#include <algorithm>

namespace mechgraph {

Circuit fewest_top_edges(const Evaluator& evaluate, std::span<const float> keys, const Circuit& allowed,
                         double least_accuracy) {
  const auto passes = [&](Index count) {
    return evaluate.of(Circuit::highest(keys, count, allowed)).accuracy >= least_accuracy;
  };
  const Index all = allowed.size();
  Index too_few = 0;
  Index enough = std::min<Index>(16, all);
  while (enough < all && !passes(enough)) {
    too_few = enough;
    enough = std::min(2 * enough, all);
  }
  while (enough - too_few > 1) {
    const Index middle = (too_few + enough) / 2;
    (passes(middle) ? enough : too_few) = middle;
  }
  return Circuit::highest(keys, enough, allowed);
}

}  // namespace mechgraph
