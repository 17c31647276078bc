#pragma once

#include "engine/edge_search/method.hpp"

namespace mechgraph {

struct EapSettings {
  /// How many top edges to keep. If unset, the circuit is empty, and the caller chooses one by the scores.
  std::optional<Index> edges;
  Index prompts = 100;
  Loss loss = Loss::logit_diff;
  std::string rank = "magnitude";
  /// The steps of integration. Only EAP-IG reads it.
  Index steps = 5;
  /// If it would use all training prompts, it draws as many with replacement, so that another seed gives other scores.
  bool resamples = false;

  Options options();
  /// What the edges are ranked by.
  std::vector<float> keys(std::vector<float> scores) const;
};

/// Edge attribution patching. An edge's score is the first-order rise of the mean loss if it were switched off, on
/// prompts that the seed draws. With `integrated`, the gradients are EAP-IG's. The circuit is the top edges.
std::unique_ptr<Method> make_eap(const Problem& problem, const EapSettings& settings, bool integrated);

}  // namespace mechgraph
