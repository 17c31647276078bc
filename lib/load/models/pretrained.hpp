#pragma once

#include <memory>
#include <string>

#include "engine/spec/model_settings.hpp"
#include "load/hub/model_files.hpp"
#include "load/models/model_config.hpp"

namespace mechgraph {

struct Checkpoint;
class LoraAdapter;

/// A model's files on this machine. In a dry run its weights and its tokenizer may be among the `absent_files`.
struct PretrainedModel {
  /// The hub id and commit, or the absolute folder: these find the same files again.
  ModelSettings resolved;
  Architecture architecture;
  /// Of a sharded model, only the files that are needed.
  std::vector<Path> weights;
  Path tokenizer;
  /// A hash of config, weights, tokenizer and adapter together.
  std::string sha256;
  /// It is merged into the weights as they are read. Null if there is none.
  std::shared_ptr<const LoraAdapter> adapter;

  /// Reads no values yet.
  std::shared_ptr<const Checkpoint> checkpoint() const;
};

/// A model, and the number of its blocks that a job runs.
struct UsedModel {
  static UsedModel whole(const PretrainedModel& model) { return {model, model.architecture.layers()}; }

  PretrainedModel model;
  Index blocks;
};

/// Downloads what is missing. The name is a folder, a hub id, or TransformerLens's name for one.
/// With `blocks`, only the embedding and the first blocks are needed, and with `unembeds` the last norm and the
/// unembedding too.
PretrainedModel locate_model(const ModelSettings& settings, const HubSettings& hub, std::optional<Index> blocks = {},
                             bool unembeds = false);
/// These two do not need the weights.
Architecture locate_architecture(const ModelSettings& settings, const HubSettings& hub);
Path locate_tokenizer(const ModelSettings& settings, const HubSettings& hub);

}  // namespace mechgraph
