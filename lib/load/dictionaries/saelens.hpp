#pragma once

#include <string>

#include "base/json.hpp"
#include "engine/recipe/config.hpp"

// Centring is what TransformerLens's `center_writing_weights` comes to. It applies to the stream and to what is added
// to it, but not to `hook_z`, to a norm's output, or to models with RMS norms. Versions up to 3.19.1 also moved the
// values' biases out of `hook_z`, and mechgraph subtracts them likewise.
//
// A folder final_* of SAELens 4.0.10 to 5 has the inputs' factor in its weights already, although its config still asks
// for it. One of 3.12.4 to 4.0.9 needs the factor for the decoder's bias alone. `hf_hook_name` wins over `hook_name`.

namespace mechgraph {

inline constexpr const char* saelens_config_file = "cfg.json";
inline constexpr const char* saelens_weights_file = "sae_weights.safetensors";

/// In the layout of version 6, for a TopK autoencoder or a JumpReLU transcoder. `training` is what `mechgraph train`
/// records.
void write_saelens_config(const Target& file, const DictionaryConfig& config, const InputRecipe& recipe, bool has_skip,
                          const std::string& model, const Json& training);

}  // namespace mechgraph
