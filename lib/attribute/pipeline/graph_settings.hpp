#pragma once

#include "engine/attribution_graph/pruning.hpp"
#include "engine/recipe/dictionary_choice.hpp"
#include "engine/spec/model_settings.hpp"
#include "engine/tracing/replacement_model.hpp"
#include "features/inputs/prompt_file.hpp"

namespace mechgraph {

/// The options of `attribute`.
struct AttributeSettings {
  enum class Freeze { none, attention, all };

  PromptFile file{.target_field = "target"};
  /// Without targets, which each prompt has of its own.
  LogitChoice logits;
  std::vector<std::string> logit_names;
  std::optional<Index> most_features;
  PruningThresholds thresholds;
  Index groups = 20;
  Index checked_features = 1000;
  /// Each is for `InterventionList`.
  std::vector<std::string> interventions;
  Freeze freeze = Freeze::none;
  bool details = true;
  std::string neuronpedia_model, neuronpedia_details;
  bool any_model = false;
  DictionaryChoice transcoders;
  ModelSettings model;
  ComputeSettings compute;

  /// Those of the last command in a folder of graphs, without its prompts, its targets and its interventions.
  static AttributeSettings of_folder(const Path& folder);

  Frozen frozen() const { return {freeze != Freeze::none, freeze == Freeze::all, freeze == Freeze::all}; }
  std::string freeze_name() const;
  Options options();
  /// The options that may differ from one prompt of a folder to the next.
  Options prompt_options();
  Option intervene_option();
  /// The options that decide a prompt's matrix, beside its targets, the model and the transcoders.
  Options matrix_options();
  /// The options that decide the pruned graph, its groups and its files.
  Options reading_options();
};

}  // namespace mechgraph
