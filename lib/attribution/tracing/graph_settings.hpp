#pragma once

#include "architecture/model_settings.hpp"
#include "attribution/graph/pruning.hpp"
#include "attribution/pipeline/dictionary_choice.hpp"
#include "attribution/replacement/replacement_model.hpp"
#include "documents/document.hpp"

namespace mechgraph {

/// Those of `attribute`.
struct AttributeSettings {
  enum class Freeze { attention, none, all };

  Path file;
  std::string text_field{automatic_field};
  /// Its tokens are those of `logit_texts`.
  LogitChoice logits;
  std::vector<std::string> logit_texts;
  std::optional<Index> most_features;
  PruningThresholds thresholds;
  Index groups = 20;
  Index checked_features = 1000;
  /// Each is for `InterventionList`.
  std::vector<std::string> interventions;
  Freeze freeze = Freeze::attention;
  bool details = true;
  std::string neuronpedia_model, neuronpedia_details;
  bool any_model = false;
  DictionaryChoice transcoders;
  ModelSettings model;
  ComputeSettings compute;

  Frozen frozen() const { return {freeze != Freeze::none, freeze == Freeze::all, freeze == Freeze::all}; }
  Options options();
  /// Those that decide a prompt's matrix, beside the model and the transcoders.
  Options matrix_options();
  /// Those that decide what is made of the matrix.
  Options reading_options();
};

}  // namespace mechgraph
