#pragma once

#include "live/model/live_model.hpp"

namespace mechgraph {

inline constexpr Index trial_contexts = 4;
/// A context ends at the feature's token, and has at most this many before it.
inline constexpr Index trial_context_tokens = 40;

/// Collective. Ablates `count` of a run's features, drawn by the seed, each at its strongest activations, and scores
/// how well each lens predicts the change in that token's logits. `jacobian` is that of the dictionary's hook. It fills
/// in all but the trial's fingerprints and its texts.
///
/// It draws mapped features that are not of high norm, and sets each to 0 at its four strongest events. The Jacobian
/// lens is used if it leads by two standard errors of the paired differences, and by 0.001. The Jacobian also sums the
/// effects on all later tokens, which this trial does not count.
LensTrial try_lenses(const Communicator& comm, LiveModel& model, Index place, const Tensor& jacobian, Index count,
                     Index seed);

}  // namespace mechgraph
