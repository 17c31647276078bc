#pragma once

#include "engine/codes/dictionary_scores.hpp"
#include "engine/compute/device.hpp"
#include "features/pipeline/run_request.hpp"
#include "job/cost/job_cost.hpp"
#include "job/ranks/communicator.hpp"

// BOS and masked tokens keep their activations, and are not scored. So does an outlier under a dictionary from `train`.
// For a transcoder, the predicted hook is replaced. Only a whole row is recognised as trained on, so the row that
// `corpus.max-tokens` cuts short counts as new.

namespace mechgraph {

/// Collective. Scores each member on a sample of `tokens` tokens from all of its corpus, without the rows that it was
/// trained on. Writes nothing.
std::vector<DictionaryEvaluation> evaluate_dictionaries(const Communicator& comm, const std::vector<RunMember>& members,
                                                        Index tokens, const Device& device);

/// Refuses what that would, but loads no weights. Not collective.
JobCost evaluation_cost(const std::vector<RunMember>& members, Index tokens, const Machine& machine);

}  // namespace mechgraph
