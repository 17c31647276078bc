#include "engine/edge_search/adam.hpp"

namespace mechgraph {

void Adam::step(std::span<const float> gradient, double rate, double weight_decay) {
  constexpr double beta1 = 0.9;
  constexpr double epsilon = 1e-8;
  ++steps_;
  const double first_bias = 1 - std::pow(beta1, steps_);
  const double second_bias = 1 - std::pow(beta2_, steps_);
  for (std::size_t i = 0; i < values.size(); ++i) {
    first_[i] = static_cast<float>(beta1 * first_[i] + (1 - beta1) * gradient[i]);
    second_[i] = static_cast<float>(beta2_ * second_[i] + (1 - beta2_) * gradient[i] * gradient[i]);
    const double direction = first_[i] / first_bias / (std::sqrt(second_[i] / second_bias) + epsilon);
    values[i] = static_cast<float>(values[i] - rate * (weight_decay * values[i] + direction));
  }
}

}  // namespace mechgraph
