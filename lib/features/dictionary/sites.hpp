#pragma once

#include "features/recipe/config.hpp"
#include "model/transformer.hpp"

namespace mechgraph {

/// Where one dictionary meets the model: the hook that it reads, and the hook that it predicts.
class Sites {
 public:
  /// Gets the dictionary's inputs and, for a transcoder, its targets. What it returns is added to the predicted
  /// activations; an undefined tensor leaves them alone.
  using Visit = std::function<Tensor(const Tensor& inputs, const Tensor& targets)>;

  Sites(const Checkpoint& checkpoint, InputRecipe recipe, const Device& device);

  const InputRecipe& recipe() const { return recipe_; }
  /// Adds taps that call `visit` once, with those `rows` of a batch. They must not outlive this object.
  void add_taps(std::vector<Tap>& taps, const Tensor& rows, const Visit& visit) const;

 private:
  /// Those rows of a hook's activations, as the dictionary saw them in its training.
  Tensor prepared(Hook hook, const Tensor& activations, const Tensor& rows) const;

  InputRecipe recipe_;
  /// What folding took out of `hook_z`. Undefined for nothing.
  Tensor value_bias_;
};

}  // namespace mechgraph
