#pragma once

#include "engine/edge_search/method.hpp"

namespace mechgraph {

struct AnnealSettings {
  Index steps = 1700;
  Index batch = 8;
  double learning_rate = 0.2;
  /// The edges that are worth 1% of the empty circuit's KL.
  double balance = 100;
  /// A size in place of the one that `balance` gives. Beside avoided circuits, unset means twice the first of those.
  std::optional<Index> edges;
  std::optional<double> max_shared;
  /// On GPT-2 small, the full model's results on this many fit into `FullPasses`.
  Index tokens = 40'000;
  Loss loss = Loss::kl;

  Options options();
};

/// How many training prompts suit the search, where a task can generate any number. Each costs two passes of the full
/// model, but with fewer the circuit fits them and not the task.
Index annealed_prompts(const AnnealSettings& settings);

/// The search for a faithful circuit. It starts from EAP-IG's top edges, trains a random gate on each, and lowers the
/// number that are on, and then the noise. docs/methods.md has the steps and their reasons.
std::unique_ptr<Method> make_anneal(const Problem& problem, const AnnealSettings& settings);

}  // namespace mechgraph
