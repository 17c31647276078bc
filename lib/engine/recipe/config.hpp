#pragma once

#include <optional>
#include <string>

#include <set>
#include "base/options.hpp"
#include "base/ragged.hpp"
#include "engine/spec/hook.hpp"

namespace mechgraph {

inline constexpr Index max_context_size = Index{1} << 20;

/// Positions within a row, BOS included, as Python slices them. Negative ones count from the context size.
struct PositionSlice {
  std::optional<Index> start, stop;
  Index step = 1;

  bool contains(Index position, Index context_size) const;
  /// Such as "5:-5".
  std::string text() const;
  bool operator==(const PositionSlice&) const = default;
};

/// Which of the tokens that the model sees a dictionary reads. The others are masked.
struct TokenFilter {
  PositionSlice positions;
  std::set<TokenId> masked_ids;
  /// SAELens's exclude_special_tokens = true. Whoever has the tokenizer adds those ids.
  bool masks_special = false;

  bool operator==(const TokenFilter&) const = default;
};

/// What TransformerLens had done to the weights of the model on which a dictionary was trained, beside centring them.
struct Folding {
  /// Gains and biases of norms were moved into the layers that follow.
  bool norms = false;
  /// The values' biases were moved into attention's output, and so are not in `hook_z`.
  bool value_biases = false;
};

/// How a dictionary's input is made from text.
struct InputRecipe {
  Hook hook;
  /// Tokens per row, BOS included.
  Index context_size = 128;
  bool prepend_bos = true;
  /// Subtract from each token its own mean, which is what TransformerLens's center_writing_weights comes to.
  bool center = false;
  TokenFilter filter;
  /// What a transcoder predicts. An autoencoder predicts its input.
  std::optional<Hook> output;
  Folding folding;

  Hook predicted() const { return output.value_or(hook); }
  Index blocks_needed() const { return predicted().blocks_needed(); }
  /// Whether centring would change anything.
  bool has_centrable_hook() const { return hook.is_of_the_stream() || predicted().is_of_the_stream(); }
  /// Cuts documents to fit the context, with room for BOS before a piece that lacks it.
  Ragged<TokenId> pieces(const Ragged<TokenId>& documents, TokenId bos) const;
  /// Whether the dictionary reads this token at this position of a row. Past the context, every position counts.
  bool reads(TokenId token, Index position, TokenId bos) const {
    return (position > 0 || token != bos) && !filter.masked_ids.contains(token) &&
           (position >= context_size || filter.positions.contains(position, context_size));
  }
  bool needs_bos(std::span<const TokenId> piece, TokenId bos) const { return prepend_bos && piece.front() != bos; }
};

/// The parts of a recipe that the user, or a dictionary's files, have given.
struct InputSettings {
  std::string hook;
  std::optional<Index> context_size;
  std::optional<bool> prepend_bos;
  std::optional<bool> center;
  std::string output_hook;

  static InputSettings of(const InputRecipe& recipe);
  Options options();
  /// These settings, with the gaps filled from `fallback`.
  InputSettings or_else(const InputSettings& fallback) const;
  /// Refuses a missing hook or context size, and what the model cannot follow.
  InputRecipe recipe(const Architecture& architecture) const;
  /// A recipe with only its hooks set.
  InputRecipe hooks(const Architecture& architecture) const;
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
  /// The dictionary was not trained on outliers, so its codes there would mean nothing, and yet be the largest of all.
  bool skips_outliers = false;
  /// The width of what a transcoder predicts. None for an autoencoder.
  std::optional<Index> d_out;
  /// Whether it is one layer of a cross-layer transcoder. Such a layer predicts nothing alone, since earlier layers add
  /// to the same output.
  bool is_cross_layer = false;

  Index output_width() const { return d_out.value_or(d_in); }
  /// The kind, as messages and reports name it.
  std::string kind_name() const;
  /// The normalisation, as SAELens names it.
  std::string normalization_name() const;
};

/// The blocks that one pass of the model must run to serve all these recipes.
Index blocks_needed(const std::vector<InputRecipe>& recipes);

}  // namespace mechgraph
