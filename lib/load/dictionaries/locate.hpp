#pragma once

#include <string>

#include "engine/recipe/dictionary_settings.hpp"
#include "load/dictionaries/description.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// A hub id or a release may run on into the subfolder, and slashes around a subfolder mean nothing.
void split_off_subfolder(std::string& name, std::string& subfolder);

/// A dictionary's files on this machine. The first of its claims is the user's, and the last the defaults.
struct DictionaryFiles : DictionaryDescription {
  /// Finds the same files again.
  DictionarySettings resolved;
  /// A hash of all the dictionary's files.
  std::string sha256;

  /// The first claim that has a value for a setting; else the last.
  template <typename Value>
  const Claim& claim_of(Value InputSettings::* setting) const {
    return *std::find_if(claims.begin(), claims.end() - 1,
                         [&](const Claim& claim) { return claim.input.*setting != Value{}; });
  }
  const Claim& claim_of_model() const;
  /// Refuses to go without.
  const std::string& model_name() const;
  /// Adds claims for what follows from the model, whose weights it does not need. Refuses a model that does not fit.
  InputRecipe fit_to(const ModelSettings& model, const HubSettings& hub);
  /// What all claims come to.
  InputSettings claimed_input() const;

  /// For people: where it came from, and its kind.
  std::string description() const;
};

/// Downloads what is missing, and checks the names and shapes of the weights. `model` is the user's, if any.
DictionaryFiles locate_dictionary_files(const DictionarySettings& settings, const HubSettings& hub,
                                        const std::string& model = {});

/// A dictionary, and the model that it reads. Its `resolved` leaves nothing to a default.
struct PretrainedDictionary : DictionaryFiles {
  InputRecipe recipe;
  PretrainedModel model;
};

/// Downloads what is missing, and checks that dictionary and model fit. What the settings give wins over the files.
PretrainedDictionary locate_dictionary(const DictionarySettings& settings, const ModelSettings& model,
                                       const HubSettings& hub);

}  // namespace mechgraph
