#pragma once

#include <map>

#include "engine/compute/tensors.hpp"
#include "engine/prompts/batch.hpp"

namespace mechgraph {

/// The full model's results on prompts that a search visits again and again.
struct FullPasses {
  struct Place {
    Index prompt;
    Index first_token;
  };

  bool has_all(Prompts prompts) const;
  /// A record of the batch's rows, as `Engine::run_whole` gives it. The batch is made of these prompts.
  Tensor replacement(Prompts prompts, const Batch& batch, const Device& device) const;
  /// [prompts, vocabulary]
  Tensor target(Prompts prompts, const Device& device) const;

  std::map<Prompt, Place> places;
  /// Such a record of each token of the corrupt prompts, or undefined.
  Tensor outputs;
  /// Log-probabilities of the next token, [prompts, vocabulary], or undefined.
  Tensor targets;
  Index bytes = 0;
};

}  // namespace mechgraph
