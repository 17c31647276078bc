#pragma once

#include "live/steering/steered_features.hpp"

namespace mechgraph {

/// The loaded model with a handle on the steered features. It writes continuations, and reads them for their figures.
class Steerer {
 public:
  /// Loads the weights that `model` does not hold yet. All three must outlive it.
  Steerer(LiveModel& model, const SteeredFeatures& features, const SteerSettings& settings);

  /// By prompt, then by treatment, then by sample. The random numbers follow from the sample and from the prompt's
  /// place among all that are not empty, of which these start at `first_place`.
  std::vector<Continuation> continue_prompts(std::span<const SteeredPrompt> prompts, Index first_place);

 private:
  /// The steered features of one run.
  struct Handle {
    Index run;
    Steering steering;
    /// [features], on the host.
    Tensor highest;
  };

  /// `keys` has the key of each continuation's random numbers.
  void write(const Ragged<TokenId>& prompts, std::span<const Index> keys, std::span<Continuation> batch);
  void add_text_figures(const Ragged<TokenId>& prompts, std::span<Continuation> batch);

  const SteeredFeatures* features_;
  const SteerSettings* settings_;
  RunModel* weights_;
  /// What the model and the dictionaries leave.
  Budget budget_;
  WholeModel* model_;
  std::deque<Handle> handles_;
};

}  // namespace mechgraph
