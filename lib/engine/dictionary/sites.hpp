#pragma once

#include "engine/model/transformer.hpp"
#include "engine/recipe/config.hpp"

namespace mechgraph {

/// Where one dictionary meets the model: the hook that it reads, and the hook that it predicts.
class Sites {
 public:
  /// Gets the dictionary's inputs and, for a transcoder, its targets. What it returns is added to the predicted
  /// activations; an undefined tensor leaves them alone.
  using Visit = std::function<Tensor(const Tensor& inputs, const Tensor& targets)>;

  Sites(const Checkpoint& checkpoint, InputRecipe recipe, const Device& device);

  const InputRecipe& recipe() const { return recipe_; }
  /// Adds taps that call `visit` once, with the given `rows` of a batch. The taps must not outlive this object.
  void add_taps(std::vector<Tap>& taps, const Tensor& rows, const Visit& visit) const;
  /// Changes a hook's activations in place, to what the dictionary saw in its training.
  Tensor prepare(Hook hook, Tensor activations) const;

 private:
  InputRecipe recipe_;
  /// The bias that folding took out of `hook_z`. Undefined if there is none.
  Tensor value_bias_;
};

}  // namespace mechgraph
