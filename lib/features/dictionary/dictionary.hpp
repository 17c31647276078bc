#pragma once

#include <vector>

#include "features/codes/codes.hpp"
#include "features/dictionary/config.hpp"
#include "model/linear.hpp"

namespace mechgraph {

/// All fp32.
struct DictionaryWeights {
  Tensor encoder;       ///< [d_in, d_sae]
  Tensor encoder_bias;  ///< [d_sae]
  Tensor decoder;       ///< [d_sae, d_in]
  Tensor decoder_bias;  ///< [d_in]

  /// Under SAELens's names.
  static DictionaryWeights read(const Path& safetensors, const DictionaryConfig& config);
  void write(const Path& safetensors) const;
};

/// A sparse autoencoder, ready to encode.
class Dictionary {
 public:
  Dictionary(const DictionaryConfig& config, DictionaryWeights weights, const Device& device);

  /// `inputs` is [tokens, d_in] in fp32.
  Encoded encode(const Tensor& inputs) const;

 private:
  SparseCodes encode_in_tiles(const Tensor& inputs) const;
  SparseCodes encode_block(const Tensor& inputs) const;

  DictionaryConfig config_;
  Device device_;
  /// The encoder in tiles of consecutive features. Off the tuned path there is one.
  std::vector<Linear> tiles_;
  Tensor decoder_;
  Tensor decoder_bias_;
};

}  // namespace mechgraph
