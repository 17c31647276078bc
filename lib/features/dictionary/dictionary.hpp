#pragma once

#include <optional>

#include "features/codes/codes.hpp"
#include "features/dictionary/config.hpp"
#include "features/dictionary/tiled_encoder.hpp"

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
  DictionaryConfig config_;
  Device device_;
  /// One of the two, by the device.
  std::optional<TiledEncoder> tiled_encoder_;
  std::optional<Linear> plain_encoder_;
  Tensor decoder_;
  Tensor decoder_bias_;
};

}  // namespace mechgraph
