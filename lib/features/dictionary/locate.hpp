#pragma once

#include <string>

#include "features/dictionary/saelens.hpp"
#include "model/pretrained.hpp"

namespace mechgraph {

struct DictionarySettings {
  std::string name;
  std::string subfolder;
  std::string revision;
  InputSettings input;

  Options options();
};

/// A dictionary's files on this machine.
struct DictionaryFiles {
  /// Finds the same files again. Its `input` is as it was given.
  DictionarySettings resolved;
  SaeLensConfig config;
  Path weights;
  /// Of config and weights together.
  std::string sha256;
};

/// Downloads what is missing, and checks the shapes of the weights.
DictionaryFiles locate_dictionary_files(const DictionarySettings& settings, const HubSettings& hub);

/// A dictionary, and the model that it reads.
struct PretrainedDictionary {
  /// With nothing left to a default: these find the same files and follow the same recipe again.
  DictionarySettings resolved;
  DictionaryConfig config;
  InputRecipe recipe;
  Path weights;
  /// Of config and weights together.
  std::string sha256;
  /// What `mechgraph train` recorded, or null.
  Json training;
  PretrainedModel model;

  /// For people: where it came from, and its kind.
  std::string description() const;
};

/// Downloads what is missing, and checks that dictionary and model fit. What the settings give wins over the files.
PretrainedDictionary locate_dictionary(const DictionarySettings& settings, const ModelSettings& model,
                                       const HubSettings& hub);

}  // namespace mechgraph
