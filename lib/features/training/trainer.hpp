#pragma once

#include <functional>
#include <memory>

#include "base/team.hpp"
#include "engine/dictionary/topk_learner.hpp"
#include "features/training/settings.hpp"
#include "load/models/pretrained.hpp"

// Decoder rows have unit length, and the encoder starts as 0.6 times their transpose. The encoder sees the inputs less
// their mean, which the saved biases have folded in. Adam's rate rises over the first 3% of the tokens, and falls over
// the last 30%.
//
// A latent that never fires gets no gradient. So once it has been silent for 30 x latents / k tokens, or 1% of the
// training if that is more, its bias rises by the learning rate in each step until it fires again.
//
// BatchTopK and Matryoshka are saved as JumpReLU, with the least activation that the last steps kept as the threshold.
// Matryoshka's loss is the mean of its three errors.
//
// Each rank owns a block of the latents, and sees the whole batch. The ranks exchange only the batch, each token's k
// best candidates and the prediction, so a step's traffic does not grow with the latents. The checkpoint's layout does
// not depend on the ranks.

namespace mechgraph {

LearnerShape learner_shape(const Architecture& model, const InputRecipe& recipe, const TrainerSettings& settings);
/// What a training of that shape ends as.
DictionaryConfig config_of(const LearnerShape& shape);

/// Trains a dictionary from the rows of an `ActivationBuffer`, which each rank fills with its own text.
class Trainer {
 public:
  /// `scheduled_tokens`, over all ranks and passes, sets the course of the learning rate.
  Trainer(const PretrainedModel& model, const InputRecipe& recipe, const TrainerSettings& settings, Index seed,
          Index scheduled_tokens, Device device, Team team);

  /// Collective. One pass over all ranks' buffers, which were filled from `tokens` together, in a new random order.
  /// `on_step` gets the size of each batch and the share of its variance that was explained.
  void learn(const Tensor& buffer, Index tokens, const std::function<void(Index, double)>& on_step);

  /// Collective; the root asks for the file and writes it. Nothing is saved before the first step.
  void save_checkpoint(const std::function<Target()>& safetensors) const;
  /// Collective; the root reads it. After this, the same calls of `learn` as from the start pass over the steps that
  /// the checkpoint has taken.
  void resume(const Path& safetensors);
  /// Whether it will pass over all of the next `tokens` tokens, so that the buffer need not be filled for them.
  bool has_learnt(Index tokens) const { return tokens_seen_ + tokens <= resumed_at_; }

  /// Collective. The latents that have not fired on any of the last `tokens` tokens.
  Index silent_latents(Index tokens) const { return learner_ ? learner_->silent_latents(tokens) : shape_.d_sae; }
  /// Collective. Ends the training. The weights are on the CPU.
  DictionaryWeights finish();
  DictionaryConfig config() const { return config_of(shape_); }

 private:
  void start(const Tensor& buffer, Index tokens);
  double rate() const;
  /// The tokens for which a latent may be silent before it is revived.
  double patience() const;
  LearnerBatch batch_of(const Tensor& rows, Index tokens) const;

  LearnerShape shape_;
  std::unique_ptr<TopKLearner> learner_;
  TrainerSettings settings_;
  Index seed_;
  /// The seed of the first weights. Dictionaries that start alike keep many features under the same ids, which would
  /// pass for a finding, so this depends on the model and the hook too.
  Index weights_seed_;
  Index scheduled_tokens_;
  Device device_;
  Team team_;
  Index tokens_seen_ = 0;
  Index resumed_at_ = 0;
  /// What is predicted is multiplied by this, for a mean squared norm of 1. The saved weights have it folded in.
  double scale_ = 1;
  /// [d_in + 1]: the mean that is subtracted from the inputs, and the factor that they are then multiplied with.
  Tensor input_scaling_;
  /// The variance of what is predicted, once scaled, and summed over its dimensions.
  double variance_ = 1;
};

}  // namespace mechgraph
