#pragma once

#include <map>

#include "engine/effects/prompt_model.hpp"

namespace mechgraph {

/// What an ablation replaces in one dictionary.
struct AblatedPart {
  /// For every feature, whether it is ablated.
  std::vector<bool> features;
  bool error = false;
};

struct FeatureAblation {
  Ablation ablation;
  /// By dictionary. With none, the model is intact.
  std::map<Index, AblatedPart> parts;
};

/// Ablations of one batch.
class BatchAblations {
 public:
  /// The model and the prompts must outlive it.
  BatchAblations(PromptModel& model, Prompts prompts) : model_(&model), pass_(model.read(prompts)) {}

  /// The sum of the logit differences. Every dictionary reads the activations as the ablations before it have left
  /// them.
  double measure(const FeatureAblation& ablation);

 private:
  PromptModel* model_;
  PromptModel::Pass pass_;
  std::map<Ablation, std::vector<EncodedBatch>> replacements_;
};

}  // namespace mechgraph
