#pragma once

#include "engine/edge_search/method.hpp"

// On a GPU, ACDC tries up to 32 edges at a time.

namespace mechgraph {

struct AcdcSettings {
  double threshold = 0.00398;
  Index prompts = 32;
  Loss loss = Loss::kl;
  bool shuffle_heads = false;
  bool blocks = false;

  Options options();
};

/// Greedy removal, from the logits back: an edge goes when the loss rises by less than the threshold without it. Its
/// score is that rise. The seed changes only the order of the heads, and only with `shuffle_heads`.
///
/// With `blocks`, a destination's edges are taken by their first-order effect, the least first, and as many go at once
/// as together stay under the threshold. Each then has an equal share of the rise as its score.
std::unique_ptr<Method> make_acdc(const Problem& problem, const AcdcSettings& settings);

}  // namespace mechgraph
