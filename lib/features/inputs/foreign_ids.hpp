#pragma once

#include "base/ragged.hpp"
#include "engine/compute/device.hpp"
#include "load/models/pretrained.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {

/// Refuses rows of token ids that the model predicts worse than a guess would, as it does another tokenizer's ids.
/// The whole model is fetched and run only if its own tokenizer would not have written these ids.
void refuse_foreign_ids(const Ragged<TokenId>& rows, const PretrainedModel& model, const Tokenizer& tokenizer,
                        const Device& device);

}  // namespace mechgraph
