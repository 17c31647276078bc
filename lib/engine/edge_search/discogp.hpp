#pragma once

#include "engine/edge_search/method.hpp"

// A sheaf with few edges can still run nearly every head and MLP, and those are what a step costs. So in the first
// quarter of the steps each node has a gate too, and after it the nodes of negative logit stay off. Every 25 steps, an
// edge whose logit has fallen to `freeze` is closed for good, and so is a node at half of that. A run that avoids other
// circuits freezes nothing in its last fifth.
//
// While the task is not learnt, the schedule waits at half the learning rate, since a search could otherwise prune
// before it has learnt the task. Searches for IOI without its core stay near chance for 200 to 350 steps. So a search
// takes up to twice its steps. Training on twins, in which the two answers have changed roles, cancels a circuit's
// liking for one name from the gradient.
//
// A repelled search ends by trying the thresholds 0, -0.5, -1 and -2 on 256 training prompts, and takes a lower one if
// the loss falls by more than 0.1.

namespace mechgraph {

struct DiscoGpSettings {
  Index steps = 700;
  /// This and `node_weight` are unset until `for_loss` settles them.
  std::optional<Index> batch;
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
  std::optional<double> node_weight;
  std::optional<double> freeze = -3;
  bool skips_completeness = true;
  double patience = 1;
  double beta2 = 0.98;

  /// The settings of OASR's code, but for the number of steps.
  static DiscoGpSettings oasr();
  /// A copy whose unset fields have the defaults for `loss`: the task's or the KL.
  DiscoGpSettings for_loss(Loss loss) const;
  Options options();
};

/// Collective. The open edges of positive logit, or those above a lower threshold if that does the task clearly better.
/// The price of a shared edge can hold its logit just under 0, however much the task needs it.
Circuit checked_threshold(const Problem& problem, std::span<const float> logits, const Circuit& open,
                          Loss loss = Loss::task);

/// Gumbel-sigmoid gates, hard in the forward pass and with straight-through gradients. The circuit is the edges of
/// positive logit. The top of this file says what is added to that: gates on nodes, freezing, a schedule that waits,
/// and prices on shared edges. `loss` is the task's or the KL. With the KL, the schedule never waits and the complement
/// is not trained.
std::unique_ptr<Method> make_discogp(const Problem& problem, DiscoGpSettings settings, Loss loss = Loss::task);

}  // namespace mechgraph
