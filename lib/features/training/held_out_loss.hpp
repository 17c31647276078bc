#pragma once

#include "engine/codes/spliced_loss.hpp"
#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "job/ranks/communicator.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// Collective. For each dictionary, the model's loss with that spliced in, on about `tokens` of all ranks' held-out
/// rows. None if the model does not fit beside them even in turn, which must not cost a finished training.
std::vector<SplicedScores> held_out_losses(const Communicator& comm, const PretrainedModel& model,
                                           std::vector<PassMember> members, std::span<const Dictionary> dictionaries,
                                           const Ragged<TokenId>& held_out, Index tokens, const Device& device);

}  // namespace mechgraph
