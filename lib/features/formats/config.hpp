#pragma once

#include <optional>
#include <string>

#include "base/options.hpp"
#include "model/hook.hpp"

namespace mechgraph {

inline constexpr Index max_context_size = Index{1} << 20;

/// How a dictionary's input is made from text.
struct InputRecipe {
  Hook hook;
  /// Tokens per row, BOS included.
  Index context_size = 128;
  bool prepend_bos = true;
  /// Subtract from each token its own mean, which is what TransformerLens's center_writing_weights comes to.
  bool center = false;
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
  /// Refuses a missing hook or context size, and what the model cannot follow.
  InputRecipe recipe(const Architecture& architecture) const;
};

struct DictionaryConfig {
  enum class Normalization { none, constant_norm, layer_norm };
  /// `groupmax` keeps the largest of each of k equal runs of features.
  enum class Kind { relu, jumprelu, gated, topk, groupmax };

  Kind kind = Kind::relu;
  Index d_in = 0;
  Index d_sae = 0;
  /// How many activations of a token `topk` and `groupmax` keep.
  std::optional<Index> top_k;
  Normalization normalization = Normalization::none;
  bool subtract_decoder_bias = true;

  /// For people.
  std::string kind_name() const;
  /// SAELens's.
  std::string normalization_name() const;
};

}  // namespace mechgraph
