#pragma once

#include <memory>
#include <string>

#include "architecture/model_settings.hpp"
#include "hub/hub_client.hpp"
#include "sources/model_config.hpp"

namespace mechgraph {

class Checkpoint;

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

  /// Reads no values yet.
  std::shared_ptr<const Checkpoint> checkpoint() const;
};

/// Downloads what is missing. The name is a folder, a hub id, or TransformerLens's name for one.
/// With `blocks`, only the embedding and so many are needed, and with `unembeds` the last norm and the unembedding too.
PretrainedModel locate_model(const ModelSettings& settings, const HubSettings& hub, std::optional<Index> blocks = {},
                             bool unembeds = false);
/// These two do not need the weights.
Architecture locate_architecture(const ModelSettings& settings, const HubSettings& hub);
Path locate_tokenizer(const ModelSettings& settings, const HubSettings& hub);

/// The name under which TransformerLens, and so SAELens, knows a hub id.
std::string transformer_lens_name(const std::string& hub_id);

}  // namespace mechgraph
