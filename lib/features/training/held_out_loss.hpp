#pragma once

#include "engine/codes/spliced_loss.hpp"
#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "job/ranks/communicator.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// Collective. For each dictionary, the model's loss with that spliced in, on about `tokens` of all ranks' held-out
/// rows. None if the whole model does not fit the device, which must not cost a finished training.
std::vector<SplicedScores> held_out_losses(const Communicator& comm, const PretrainedModel& model,
                                           const std::vector<PassMember>& members,
                                           std::span<const Dictionary> dictionaries, const Ragged<TokenId>& held_out,
                                           Index tokens, const Device& device);

}  // namespace mechgraph
