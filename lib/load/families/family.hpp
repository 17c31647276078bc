#pragma once

#include "base/json.hpp"
#include "engine/layers/checkpoint.hpp"
#include "load/families/tensor_reader.hpp"

namespace mechgraph {

/// The modules of a model outside its blocks.
struct ModuleNames {
  /// Files saved from the bare model, without its head, lack this.
  std::string prefix = "model.";
  std::string token_embedding = "embed_tokens";
  std::string position_embedding;
  std::string blocks = "layers";
  std::string final_norm = "norm";
  std::string unembedding = "lm_head";
};

/// Models that share the keys of their config.json and the names of their tensors. It has no forward pass of its own.
struct ModelFamily {
  /// As config.json names them.
  std::vector<std::string> model_types;
  /// The blocks and sizes, but for the vocabulary and BOS. It gets the settings of the language model, with the
  /// `model_type` of the whole.
  Architecture (*read)(const JsonFields& config);
  /// These two get the reader of the block.
  BlockWeights (*block)(const TensorReader& reader, const BlockSpec& spec);
  MlpWeights (*expert)(const TensorReader& reader, const ExpertsSpec& spec, Index number) = nullptr;
  LayerEmbeddingTable (*layer_embedding_table)(const TensorReader& reader, const Architecture& model) = nullptr;

  ModuleNames names;
  StoredStyle style;
  /// By `model_type`: the settings that its published configs leave out.
  Json defaults = Json::object();
  /// The one `quant_method` whose weights it can read, if any.
  std::string quantization;
  /// Its published configs name code of their own, which computes what transformers does.
  bool may_name_own_code = false;
};

// One in each file of this folder. `all_families` lists them.
ModelFamily gpt2_family();
ModelFamily gpt_neox_family();
ModelFamily llama_family();
ModelFamily qwen_family();
ModelFamily qwen3_5_family();
ModelFamily gemma_family();
ModelFamily gemma4_family();
ModelFamily olmo_family();
ModelFamily gpt_oss_family();
ModelFamily phi3_family();

/// From a config.json. Refuses, by name, any family or setting that would be computed wrongly.
Architecture architecture_of(const JsonFields& config);
/// The family of an architecture that was read from a config.
const ModelFamily& family_of(const Architecture& model);
/// Reads no values yet.
Checkpoint open_checkpoint(const Architecture& model, const StoredTensors& source);

}  // namespace mechgraph
