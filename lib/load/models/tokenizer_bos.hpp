#pragma once

#include "engine/spec/architecture.hpp"
#include "load/hub/model_files.hpp"

namespace mechgraph {

/// The id of the bos_token in tokenizer_config.json, or else of the token that tokenizer.json puts before a text. Only
/// where the tokenizer has neither is it the one of `config`, which a distilled model may have kept from its base.
TokenId bos_of_model(ModelFiles& files, const Architecture& config);

}  // namespace mechgraph
