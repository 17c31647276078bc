#pragma once

#include <string>

#include "base/options.hpp"
#include "hub/hub_client.hpp"
#include "model/architecture.hpp"

namespace mechgraph {

inline constexpr std::string_view default_model = "openai-community/gpt2";

struct ModelSettings {
  std::string name;
  std::string revision;

  Options options();
};

/// A model's files on this machine.
struct PretrainedModel {
  /// The hub id and commit, or the absolute folder: these find the same files again.
  ModelSettings resolved;
  Architecture architecture;
  /// Of a sharded model, only the files that are needed.
  std::vector<Path> weights;
  Path tokenizer;
  /// Of config, weights and tokenizer together.
  std::string sha256;
};

/// Downloads what is missing. The name is a folder, a hub id, or TransformerLens's name for one.
/// With `blocks`, only the embedding and so many are needed.
PretrainedModel locate_model(const ModelSettings& settings, const HubSettings& hub, std::optional<Index> blocks = {});
/// These two do not need the weights.
Architecture locate_architecture(const ModelSettings& settings, const HubSettings& hub);
Path locate_tokenizer(const ModelSettings& settings, const HubSettings& hub);

/// The name under which TransformerLens, and so SAELens, knows a hub id.
std::string transformer_lens_name(const std::string& hub_id);

}  // namespace mechgraph
