#pragma once

#include "engine/compute/device.hpp"
#include "features/training/trainee.hpp"
#include "features/training/training_text.hpp"

namespace mechgraph {

/// What the dictionaries of one job share.
struct TrainingInputs {
  const TrainingText* text;
  const Tokenizer* tokenizer;
  /// For the loss recovered, if that is wanted and can be had.
  std::optional<PretrainedModel> whole_model;
};

/// Collective. Trains the dictionaries, which share a model and a text, in as few passes of the model as memory allows,
/// and writes each. A dictionary comes out as it would alone. `before_writing` is called once all are known to fit.
/// Useless results are not written, and are refused at the end.
void train_in_passes(const std::vector<const Trainee*>& trainees, const TrainingInputs& inputs, const Device& device,
                     const std::function<void()>& before_writing);

}  // namespace mechgraph
