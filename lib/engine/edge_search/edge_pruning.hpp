#pragma once

#include "engine/edge_search/method.hpp"

namespace mechgraph {

/// The schedule and the rates are those of Bhaskar et al. for IOI, and the weight decay is PyTorch's default.
struct EdgePruningSettings {
  Index steps = 3000;
  Index batch = 32;
  Loss loss = Loss::kl;
  double sparsity = 0.97;
  double learning_rate = 0.8;
  double multiplier_rate = 0.8;
  /// At a log-alpha of 10 a gate is nearly always clipped and has no gradient. The decay is what first moves it.
  double weight_decay = 0.01;
  double warm_up = 1.0 / 15;
  double ramp = 5.0 / 6;
  double initial_log_alpha = 10;
  double temperature = 2.0 / 3;
  /// A number of edges to aim at, in place of `sparsity`.
  std::optional<Index> edges;

  Options options();
};

/// Hard-concrete gates on the edges, with two Lagrange multipliers that pull their mean to a rising target of sparsity.
/// The circuit is the edges of highest log-alpha, as many as the gates' expected sum, but no more than the target
/// leaves.
std::unique_ptr<Method> make_edge_pruning(const Problem& problem, const EdgePruningSettings& settings);

}  // namespace mechgraph
