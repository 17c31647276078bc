#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "engine/edge_graph/circuit.hpp"

namespace mechgraph {

/// One draw of Gumbel-sigmoid gates. A gate is 1 with the probability sigmoid(logit), and else 0.
struct GateDraw {
  Gates gates;
  /// The straight-through derivative of each gate by its logit.
  std::vector<float> slopes;
};

/// The gates that are not `open` are 0, and have no slope.
GateDraw draw_gates(std::span<const float> logits, const Circuit& open, double temperature, Random random);

/// Adds the gradient of the sum of price x probability, over all gates.
void add_penalty(std::span<const float> logits, std::span<const double> prices, std::span<float> gradient);

}  // namespace mechgraph
