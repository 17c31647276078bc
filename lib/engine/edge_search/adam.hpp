#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

inline double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

/// AdamW with PyTorch's default constants, and the values that it moves.
class Adam {
 public:
  explicit Adam(Index size, double beta2 = 0.999) : values(size), beta2_(beta2), first_(size), second_(size) {}

  void step(std::span<const float> gradient, double rate, double weight_decay);
  std::vector<std::span<float>> state() { return {values, first_, second_, {&steps_, 1}}; }

  std::vector<float> values;

 private:
  double beta2_;
  std::vector<float> first_, second_;
  float steps_ = 0;
};

}  // namespace mechgraph
