#pragma once

#include <map>

#include "load/hub/repository.hpp"

namespace mechgraph {

inline constexpr const char* adapter_config_file = "adapter_config.json";

/// The hub id for one of TransformerLens's names. Any other name, and that of a folder, stays as it is.
std::string hub_id_of_model(std::string name);
/// The name under which TransformerLens, and so SAELens, knows a hub id.
std::string transformer_lens_name(const std::string& hub_id);

/// A model's repository. If that holds an adapter of peft, the files that it lacks are those of the adapter's base
/// model.
class ModelFiles {
 public:
  ModelFiles(const std::string& name, const std::string& revision, const HubSettings& hub);

  Repository& own() { return own_; }
  bool has_adapter() const { return has_adapter_; }
  /// The repository to take a file from, whether or not the file is there.
  Repository& holder_of(const std::string& name) { return is_complete_ || own_.first_of({name}) ? own_ : base(); }
  /// The repository with the weights: the model's own, unless that has only an adapter.
  Repository& base();

  // These download what is missing.
  Path file(const std::string& name) { return holder_of(name).file(name); }
  std::optional<Path> find(const std::string& name);

 private:
  HubSettings hub_;
  Repository own_;
  bool has_adapter_;
  /// Whether the model's own repository has all files, and so needs no base model.
  bool is_complete_;
  std::optional<Repository> base_;
};

/// The name of the model's file of weights, or of their index.
std::optional<std::string> first_weights_file(Repository& model);

/// The texts of bos_token, eos_token, pad_token and sep_token in a tokenizer_config.json, by those names.
std::map<std::string, std::string> tokens_named_in(const JsonFields& tokenizer_config);

}  // namespace mechgraph
