#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/recipe/config.hpp"

namespace mechgraph {

/// Where a format keeps which weights, and what must be folded into them.
struct StoredWeights {
  /// Fine-tuned dictionaries of SAELens's old layout scale each feature by one of these before decoding it.
  static constexpr std::array decoder_scales{"scaling_factor", "finetuning_scaling_factor"};

  /// Under the names and in the layout that two of torch's Linear modules give them.
  static StoredWeights of_linear_layers(const Path& file, const std::string& encoder, const std::string& decoder) {
    return {file, encoder + ".weight", encoder + ".bias", decoder + ".weight", decoder + ".bias", true, true};
  }

  Path file;
  std::string encoder = "W_enc", encoder_bias = "b_enc", decoder = "W_dec", decoder_bias = "b_dec";
  /// Stored [d_sae, d_in] and [d_in, d_sae], as torch's Linear has them.
  bool is_encoder_transposed = false, is_decoder_transposed = false;
  /// JumpReLU's thresholds: one for each feature, or one for all.
  std::string threshold;
  bool is_threshold_logarithm = false;
  /// One for all, where the config has it and not the weights.
  std::optional<double> fixed_threshold;
  /// The threshold is for the pre-activation times its decoder row's norm.
  bool threshold_includes_decoder_norm = false;
  /// A transcoder's skip connection. Transposed, it is stored [d_out, d_in].
  std::string skip;
  bool is_skip_transposed = true;
  /// A cross-layer transcoder's decoder [d_sae, later layers, d_out] is in this file of the repository, which is large
  /// and is fetched only by what reads the decoder.
  std::string decoder_file;
  /// The gates' bias of a gated dictionary, whose `encoder_bias` is that of the magnitudes. It has r_mag too.
  std::string gate_bias;
  /// May be there, and do not matter. Any other tensor is refused.
  std::vector<std::string> unused;

  /// Activations are scaled by their decoder row's norm, and decoded by the unit row.
  bool rescale_by_decoder_norm = false;
  /// The dictionary was trained on inputs times this. Unknown where it needs a factor that its files lack.
  std::optional<double> input_scale = 1;
  std::string scale_origin = "the default";
  /// A transcoder was trained to predict its targets times this. None where that is `input_scale`.
  std::optional<double> output_scale;
  /// The weights that have that factor in them already.
  enum class Scaled { none, all_but_decoder_bias, all } already_scaled = Scaled::none;
  /// SAELens's file of the whitening that it was trained on, if any.
  Path whitening;
};

/// What one place says about a dictionary's input.
struct Claim {
  std::string origin;
  InputSettings input;
  std::string model;
};

/// What a format's files say.
struct DictionaryDescription {
  std::string format;
  /// The file that `config` comes from.
  std::string origin;
  DictionaryConfig config;
  StoredWeights weights;
  /// The first that says something about a setting decides it.
  std::vector<Claim> claims;
  /// What `mechgraph train` recorded; null in any other dictionary.
  Json training;
  /// Such as gpt2-small/6-res-jb, if Neuronpedia hosts it.
  std::string neuronpedia;
  TokenFilter filter;
  Folding folding;
  /// Rows start with BOS only if the model's tokenizer adds one, unless a claim says otherwise.
  bool starts_as_its_tokenizer = false;
  /// TransformerLens 2 and 3 put a layer norm's `hook_normalized` after and before its gain, unless that was folded.
  bool is_normalized_hook_ambiguous = false;
};

}  // namespace mechgraph
