#include "engine/edge_search/gumbel.hpp"

#include "engine/edge_search/adam.hpp"

namespace mechgraph {

GateDraw draw_gates(std::span<const float> logits, const Circuit& open, double temperature, Random random) {
  GateDraw draw{Gates(logits.size()), std::vector<float>(logits.size())};
  for (Index i = 0; i < std::ssize(logits); ++i) {
    const double uniform = random.uniform();
    if (!open.has(i)) continue;
    const double soft = sigmoid((logits[i] + std::log(uniform / (1 - uniform))) / temperature);
    draw.gates[i] = soft > 0.5 ? 1 : 0;
    draw.slopes[i] = static_cast<float>(soft * (1 - soft) / temperature);
  }
  return draw;
}

void add_penalty(std::span<const float> logits, std::span<const double> prices, std::span<float> gradient) {
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const double probability = sigmoid(logits[i]);
    gradient[i] += static_cast<float>(prices[i] * probability * (1 - probability));
  }
}

}  // namespace mechgraph
