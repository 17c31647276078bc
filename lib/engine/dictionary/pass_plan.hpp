#pragma once

#include "engine/compute/device.hpp"
#include "engine/recipe/config.hpp"

// In turn, the budget must hold the largest turn and a batch. What is left goes to the residual streams, up to 65,536
// tokens on a CPU and about a million on a GPU, which reads the next turn while it computes if it has room for two.
// Results have the bits that the same batches give in memory. A set also comes in turn where that saves passes of the
// model without shrinking its batches. `evaluate` keeps three streams for one dictionary, and two more for each other.

namespace mechgraph {

class Transformer;

/// A dictionary's codes, which wait in the device's memory until their round is written.
struct WaitingCodes {
  Index bytes_per_token = 0;
  /// The tokens of a round when the model is in memory, and of the shortest round that a pass in turn can make.
  Index round_tokens = 0, least_round_tokens = 0;
};

/// A dictionary that is encoded or trained in a pass of a model, as far as memory is concerned.
struct PassMember {
  InputRecipe recipe;
  /// For people, such as "the dictionary D".
  std::string name;
  /// On the device, while it is loaded.
  Index held_bytes = 0;
  /// Beside that, for a moment, such as while it is read.
  Index passing_bytes = 0;
  Index d_sae = 0;
  /// It cannot be read again from a file, and so is held even while the blocks come in turn.
  bool stays = false;
  WaitingCodes codes;
  /// Held beside `held_bytes`, but once for all members of the pass that read the same hook.
  Index buffer_bytes = 0;

  static PassMember encoding(const InputRecipe& recipe, std::string name, const DictionaryConfig& config,
                             const Device& device);
};

enum class PassKind {
  reading,   ///< the model runs as far as the members' hooks
  splicing,  ///< the whole model predicts: once as it is, and twice more for each member
};

/// The tokens whose predictions a splicing pass holds at once.
inline constexpr Index predicted_tokens = 128;

/// How a model that does not fit is run. The embedding and each block have a *turn*, in which they and the dictionaries
/// of their hooks are read, take a group of batches one step further, and are freed.
struct Turns {
  /// The most in a group, unless one batch has more.
  Index tokens = 0;
  /// The next turn's weights are read on another thread while this turn computes.
  bool reads_ahead = false;
};

/// How one pass uses the device's memory.
struct PassPlan {
  /// With the budget that batches and the encoders' tiles follow. Results depend on this, and not on `turns`.
  Device device;
  /// None if the model and all members stay in memory.
  std::optional<Turns> turns;
  /// The most that the pass holds on the device.
  Index peak_bytes = 0;
  /// The part of that for a full batch and its codes, of which a shorter text takes its share.
  Index batch_bytes = 0;
  /// Optional: all of the model's blocks, if they are in memory already. The pass then shares their weights.
  std::shared_ptr<const Transformer> loaded;
};

/// Keeps everything in memory if that fits, and else brings it in turn. Refuses what fits neither way, by name. The
/// members have one context size. It needs no weights.
PassPlan plan_pass(const Architecture& model, const std::vector<PassMember>& members, const Device& device,
                   PassKind kind = PassKind::reading);

/// Deals members of one model, context size and BOS to as few passes as fit, the shallowest together. If each fits in
/// memory alone, sharing a pass leaves its batches no smaller than the smallest of those. Refuses a member that does
/// not fit even alone and in turn. The rows hold places in `members`.
Ragged<Index> plan_passes(const Architecture& model, const std::vector<PassMember>& members, const Device& device,
                          PassKind kind = PassKind::reading);

/// The tokens in a batch, where `device` is that of a plan.
Index tokens_per_batch(const Architecture& model, Index context_size, const Device& device);

/// Tells the user that the blocks come in turn, if they do. `job` is such as "collect".
void note_turns(std::string_view job, const Architecture& model, Index context_size, const PassPlan& plan);

}  // namespace mechgraph
