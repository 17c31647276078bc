#pragma once

#include "engine/compute/device.hpp"
#include "engine/recipe/config.hpp"

namespace mechgraph {

/// A dictionary that is encoded or trained in a pass of a model, as far as memory is concerned.
struct PassMember {
  InputRecipe recipe;
  /// For people, such as "the dictionary D".
  std::string name;
  /// On the device, for the whole pass.
  Index held_bytes = 0;
  /// Beside that, for a moment, such as while it is loaded.
  Index passing_bytes = 0;

  static PassMember encoding(const InputRecipe& recipe, std::string name, const DictionaryConfig& config,
                             const Device& device);
};

/// The device, with the budget that the model and the members leave for batches. Refuses what cannot fit, by name.
Device left_for_batches(const Architecture& model, const std::vector<PassMember>& members, const Device& device);

/// The tokens in a batch, where `device` has that budget.
Index tokens_per_batch(const Architecture& model, Index context_size, const Device& device);

/// Deals members of one model, context size and BOS to as few passes as fit, the shallowest together. Members share a
/// pass only while its batches stay as large as without a limit, so that each gets the results that it would alone.
/// Refuses a member that does not fit even alone. The rows hold places in `members`.
Ragged<Index> plan_passes(const Architecture& model, const std::vector<PassMember>& members, const Device& device);

}  // namespace mechgraph
