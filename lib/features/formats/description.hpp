#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "features/recipe/config.hpp"
#include "hub/repository.hpp"

namespace mechgraph {

/// Where a format keeps which weights, and what must be folded into them.
struct StoredWeights {
  /// Fine-tuned dictionaries of SAELens's old layout scale each feature by one of these before decoding it.
  static constexpr std::array decoder_scales{"scaling_factor", "finetuning_scaling_factor"};

  Path file;
  std::string encoder = "W_enc", encoder_bias = "b_enc", decoder = "W_dec", decoder_bias = "b_dec";
  /// Stored [d_sae, d_in] and [d_in, d_sae], as torch's Linear has them.
  bool is_encoder_transposed = false, is_decoder_transposed = false;
  /// Of JumpReLU: one for each feature, or one for all.
  std::string threshold;
  /// Of a gated dictionary, whose `encoder_bias` is that of the magnitudes. It has r_mag too.
  std::string gate_bias;
  /// May be there, and do not matter. Any other tensor is refused.
  std::vector<std::string> unused;

  /// Activations are scaled by their decoder row's norm, and decoded by the unit row.
  bool rescale_by_decoder_norm = false;
  /// The dictionary was trained on inputs times this. Unknown where it needs a factor that its files lack.
  std::optional<double> input_scale = 1;
  std::string scale_origin = "the default";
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
};

/// A dictionary's folder in a repository. It remembers which files were read.
class DictionaryFolder {
 public:
  DictionaryFolder(Repository& repository, Path subfolder)
      : repository_(&repository), subfolder_(std::move(subfolder)) {}

  /// The repository's name, then the subfolder. Some formats say much only there.
  Path location() const { return subfolder_.empty() ? Path(repository_->name()) : repository_->name() / subfolder_; }
  Path file(const std::string& name);
  /// The first of these that is there. A name may start with "../".
  std::optional<Path> find(const std::vector<std::string>& names);
  /// Of those files.
  std::string sha256() const;

 private:
  Repository* repository_;
  Path subfolder_;
  std::vector<std::string> read_;
};

// Each refuses, by name, whatever would be encoded wrongly.

/// The layout of version 6, and the flat one before it.
DictionaryDescription read_saelens(DictionaryFolder& folder, const JsonFields& config);
/// EleutherAI's sparsify.
DictionaryDescription read_sparsify(DictionaryFolder& folder, const JsonFields& config);
DictionaryDescription read_gemma_scope(DictionaryFolder& folder);
DictionaryDescription read_dictionary_learning(DictionaryFolder& folder);

}  // namespace mechgraph
