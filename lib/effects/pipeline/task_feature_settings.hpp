#pragma once

#include "effects/pipeline/prompt_choice.hpp"
#include "engine/compute/device.hpp"
#include "engine/edges/loss.hpp"
#include "engine/recipe/dictionary_choice.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// How many features, and how many families, the summary of `circuit features` lists.
inline constexpr Index listed_terms = 100;

struct TaskFeatureSettings {
  enum class Method { integrated_gradients, attribution_patching };

  TaskSettings task;
  PromptChoice prompts;
  Ablation ablation = Ablation::interchange;
  Method method = Method::integrated_gradients;
  Index steps = 10;
  /// Each is a list for `parse_ablated_set`.
  std::vector<std::string> ablate;
  Index ablate_top = 10;
  bool curve = true;
  Ablation curve_ablation = Ablation::mean;
  std::optional<Index> curve_first_block;
  Index curve_prompts = PromptChoice::usual_count;
  bool any_model = false;
  DictionaryChoice dictionaries;
  ModelSettings model;
  ComputeSettings compute;

  /// The number of points at which the gradient is taken.
  Index points() const { return method == Method::attribution_patching ? 1 : steps; }
  bool needs_corrupt() const {
    return ablation == Ablation::interchange || (curve && curve_ablation == Ablation::interchange);
  }
  Options options();
  /// The options that decide the effects, beside those of the model and the dictionaries.
  Options effect_options();
};

}  // namespace mechgraph
