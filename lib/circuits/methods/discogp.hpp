#pragma once

#include "circuits/methods/method.hpp"

namespace mechgraph {

struct DiscoGpSettings {
  Index steps = 700;
  Index batch = 16;
  double learning_rate = 0.3;
  double weight_decay = 0.01;
  double initial_logit = 3.5;
  double initial_deviation = 0.01;
  double temperature = 1;
  double sparsity_start = 3;
  double sparsity_peak = 8;
  double sparsity_end = 2.5;
  double ramp = 0.8;
  double completeness = 0.007;
  double overlap = 1.04;
  std::optional<Index> overlap_edges;
  double node_weight = 1.5;
  std::optional<double> freeze = -3;
  bool skips_completeness = true;
  double patience = 1;
  double beta2 = 0.98;

  /// Those of OASR's code, but for the number of steps.
  static DiscoGpSettings oasr();
  Options options();
};

/// Collective. The open edges of positive logit, or those above a lower threshold if that does the task clearly better.
/// The price of a shared edge can hold its logit just under 0, however much the task needs it.
Circuit checked_threshold(const Problem& problem, std::span<const float> logits, const Circuit& open);

/// Gumbel-sigmoid gates, hard in the forward pass and with straight-through gradients. The circuit is the edges of
/// positive logit. docs/methods.md describes what is added to that: gates on nodes, freezing, a schedule that waits,
/// and prices on shared edges.
std::unique_ptr<Method> make_discogp(const Problem& problem, const DiscoGpSettings& settings);

}  // namespace mechgraph
