#pragma once

#include <string>

#include "base/json.hpp"
#include "engine/recipe/config.hpp"

namespace mechgraph {

inline constexpr const char* saelens_config_file = "cfg.json";
inline constexpr const char* saelens_weights_file = "sae_weights.safetensors";

/// In the layout of version 6, for a TopK autoencoder or a JumpReLU transcoder. `training` is what `mechgraph train`
/// records.
void write_saelens_config(const Target& file, const DictionaryConfig& config, const InputRecipe& recipe, bool has_skip,
                          const std::string& model, const Json& training);

}  // namespace mechgraph
