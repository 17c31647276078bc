#pragma once

#include "circuits/analysis/assessment.hpp"

namespace mechgraph {

/// How one circuit does on some prompts, on average.
struct Trial {
  double accuracy = 0;
  double logit_diff = 0;
  /// The two-way cross-entropy, which still tells circuits apart where the accuracy does not.
  double loss = 0;
  /// From the full model's next token. It is 0 unless the evaluator is `with_kl`.
  double kl = 0;
};

/// Scores many circuits on the same prompts. Every call is collective, and all ranks get the result.
struct Evaluator {
  Communicator comm;
  MaskedModel* model;
  Prompts prompts;
  /// The KL costs a pass of the full model, and the logits of the whole vocabulary.
  bool with_kl = false;

  const EdgeGraph& graph() const { return model->graph(); }
  /// An evaluator on only the first `count` prompts, or on all if there are fewer.
  Evaluator first(Index count) const {
    return {comm, model, prompts.first(std::min(count, std::ssize(prompts))), with_kl};
  }

  /// Many circuits are dealt to the ranks; for a few, the prompts are. Neighbours in the list that differ only in late
  /// layers cost least.
  std::vector<Trial> operator()(const std::vector<Circuit>& circuits) const;
  Trial of(const Circuit& circuit) const { return (*this)({circuit}).front(); }
};

}  // namespace mechgraph
