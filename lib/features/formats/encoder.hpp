#pragma once

#include "features/codes/codes.hpp"
#include "features/dictionary/pass_plan.hpp"
#include "features/formats/locate.hpp"

namespace mechgraph {

PassMember pass_member(const PretrainedDictionary& dictionary, const Device& device);

/// Loads dictionaries that share a model, a context size and a rule for BOS, and that model up to the deepest hook.
/// Refuses what cannot fit the device's budget first.
EncodeFunction load_encoder(const std::vector<const PretrainedDictionary*>& dictionaries, const Device& device);

}  // namespace mechgraph
