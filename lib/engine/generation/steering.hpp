#pragma once

#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/sites.hpp"

namespace mechgraph {

/// What is done to the steered features of one sequence.
struct Push {
  /// In each feature's unit.
  double amount = 0;
  /// Whether the features are set to the amount. Else it is added to them.
  bool clamps = false;
  /// For a control: at each token, the change keeps its length but takes the direction that this draws.
  std::optional<Random> control;
};

/// Some features of one dictionary, as a handle on the model. A change of them is added where the dictionary predicts,
/// so the dictionary's error stays and cannot cancel it.
class Steering {
 public:
  /// `features` rise, and `units` has the activation that counts as 1 for each.
  Steering(Sites sites, std::shared_ptr<const Dictionary> dictionary, std::vector<Index> features,
           const std::vector<float>& units, Device device);

  const InputRecipe& recipe() const { return sites_.recipe(); }

  /// Takes a batch's taps, the rows of the batch that are to change, and the sequence that each of those belongs to.
  using AddTaps =
      std::function<void(std::vector<Tap>&, const std::vector<Index>& rows, const std::vector<Index>& sequences)>;
  /// For sequences that have a push each. The result and its taps must not outlive this object.
  AddTaps pushed(const std::vector<Push>& pushes) const;

  /// Adds taps that set `found` to the features' activations at these rows, [rows, features] on the host, as a run
  /// stores them.
  void add_reading(std::vector<Tap>& taps, const std::vector<Index>& rows, Tensor& found) const;

 private:
  /// [tokens, features], on the host.
  Tensor own_columns(const SparseCodes& codes) const;

  Sites sites_;
  std::shared_ptr<const Dictionary> dictionary_;
  std::vector<Index> features_;
  Device device_;
  /// [features], and their decoder rows.
  Tensor units_, directions_;
};

}  // namespace mechgraph
