#pragma once

#include <string>

#include "base/json.hpp"
#include "features/dictionary/config.hpp"

namespace mechgraph {

inline constexpr const char* saelens_config_file = "cfg.json";
inline constexpr const char* saelens_weights_file = "sae_weights.safetensors";

/// What SAELens keeps in cfg.json.
struct SaeLensConfig {
  DictionaryConfig dictionary;
  InputSettings input;
  std::string model;
  /// What `mechgraph train` recorded; null in any other dictionary.
  Json training;
};

/// Reads the layout of version 6 and the flat one before it. Refuses, by name, whatever would be encoded wrongly.
SaeLensConfig read_saelens_config(const Path& file);

/// In the layout of version 6, for a TopK dictionary.
void write_saelens_config(const Path& file, const SaeLensConfig& config);

}  // namespace mechgraph
