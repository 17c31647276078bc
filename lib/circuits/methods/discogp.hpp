#pragma once

#include "circuits/methods/method.hpp"

namespace mechgraph {

/// The defaults are OASR's, but for the number of steps.
struct DiscoGpSettings {
  Index steps = 1000;
  Index batch = 32;
  double learning_rate = 0.07;
  double weight_decay = 0.01;
  double initial_logit = 0.1;
  double initial_deviation = 0.01;
  double temperature = 1;
  double sparsity_start = 1;
  double sparsity_peak = 20;
  double sparsity_end = 2.5;
  double ramp = 0.8;
  double completeness = 0.007;
  double overlap = 1.04;
  std::optional<Index> overlap_edges;

  Options options();
};

/// Gumbel-sigmoid gates, hard in the forward pass and with straight-through gradients. The circuit is the edges of
/// positive logit.
std::unique_ptr<Method> make_discogp(const Problem& problem, const DiscoGpSettings& settings);

}  // namespace mechgraph
