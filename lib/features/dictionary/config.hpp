#pragma once

#include <optional>
#include <string>

#include "base/options.hpp"
#include "model/architecture.hpp"

namespace mechgraph {

/// How a dictionary's input is made from text.
struct InputRecipe {
  Hook hook;
  /// Tokens per row, BOS included.
  Index context_size = 128;
  bool prepend_bos = true;
  /// Subtract from each token its own mean, which is what TransformerLens's center_writing_weights comes to.
  bool center = false;

  /// Refuses a recipe that the model cannot follow.
  void check(const Architecture& architecture) const;
};

/// The parts of a recipe that the user, or a dictionary's files, have given.
struct InputSettings {
  std::string hook;
  std::optional<Index> context_size;
  std::optional<bool> prepend_bos;
  std::optional<bool> center;

  static InputSettings of(const InputRecipe& recipe);
  Options options();
  /// These, with the gaps filled from `fallback`.
  InputSettings or_else(const InputSettings& fallback) const;
  /// Refuses a missing hook or context size.
  InputRecipe recipe() const;
};

struct DictionaryConfig {
  enum class Normalization { none, constant_norm, layer_norm };

  Index d_in = 0;
  Index d_sae = 0;
  /// Keep each token's k largest activations. Without it, all that are positive.
  std::optional<Index> top_k;
  Normalization normalization = Normalization::none;
  bool subtract_decoder_bias = true;
  /// Activations are scaled by their decoder row's norm, and decoded by the unit row.
  bool rescale_by_decoder_norm = false;
};

}  // namespace mechgraph
