#pragma once

namespace mechgraph {

/// The loss of one prompt. With d the good logit minus the bad:
enum class Loss {
  kl,            ///< KL(full model || circuit) of the next token
  task,          ///< the two-way cross-entropy, ln(1 + exp(-d))
  logit_diff,    ///< -d
  indifference,  ///< the two-way cross-entropy against (1/2, 1/2)
  kl_and_task,   ///< the sum of those two
};

/// Whether it needs the full model's distribution.
inline bool has_kl(Loss loss) {
  return loss == Loss::kl || loss == Loss::kl_and_task;
}

/// What an edge that is off carries.
enum class Ablation {
  zero,
  interchange,  ///< its source's output on the corrupt prompt, in the full model
  mean,         ///< its source's mean output over the training prompts and their positions
};

}  // namespace mechgraph
