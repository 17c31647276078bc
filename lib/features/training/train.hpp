#pragma once

#include "base/json.hpp"
#include "corpus/corpus.hpp"
#include "features/training/trainer.hpp"
#include "storage/output.hpp"

namespace mechgraph {

struct TrainSettings {
  Index seed = 42;
  ComputeSettings compute;
  ModelSettings model;
  InputSettings input{.context_size = 128, .prepend_bos = true};
  CorpusSettings corpus;
  TrainerSettings trainer;
  Index checkpoint_steps = 500;

  Options options();
};

/// Collective. Fetches and checks what `train_dictionary` would. Returns about how many bytes that will write.
double check_training(Output& out, const TrainSettings& settings);

/// Collective. Trains a TopK dictionary into a folder that SAELens loads, unless that very dictionary is there already.
/// One that was interrupted resumes. Returns, on the root, the record of the training with its scores on held-out text.
Json train_dictionary(Output& out, const Device& device, const TrainSettings& settings);

}  // namespace mechgraph
