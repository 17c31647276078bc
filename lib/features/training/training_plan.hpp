#pragma once

#include "features/inputs/pass_cost.hpp"
#include "features/training/trainee.hpp"
#include "features/training/training_text.hpp"

namespace mechgraph {

/// The text of a training, and the ranks that share it.
struct TrainingSize {
  static TrainingSize of(const TrainingText& text, int ranks) { return {text.tokens(), text.training_tokens(), ranks}; }

  Index tokens;
  /// The tokens that are not held out.
  Index training_tokens;
  int ranks;
};

/// How the text is dealt to the buffers.
struct BufferRounds {
  BufferRounds(const TrainingSize& size, const TrainerSettings& settings);

  /// For each rank.
  Index round_tokens;
  /// How often the whole text goes through the model.
  Index count;
};

/// What a dictionary holds while it is trained.
PassMember training_member(const Trainee& trainee, const TrainingSize& size, const Device& device);

/// Adds the training of these dictionaries, and for a job that `has_whole_model` their loss recovered. Refuses what
/// does not fit the machine.
void add_training_cost(const std::vector<const Trainee*>& trainees, const TrainingSize& size, bool has_whole_model,
                       const Machine& machine, JobCost& cost);

}  // namespace mechgraph
