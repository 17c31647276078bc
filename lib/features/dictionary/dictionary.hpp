#pragma once

#include <optional>

#include "compute/tiled_encoder.hpp"
#include "features/codes/codes.hpp"
#include "features/dictionary/weights.hpp"
#include "features/recipe/config.hpp"

namespace mechgraph {

/// A sparse autoencoder, ready to encode.
class Dictionary {
 public:
  Dictionary(const DictionaryConfig& config, DictionaryWeights weights, const Device& device);

  /// `inputs` is [tokens, d_in] in fp32.
  Encoded encode(const Tensor& inputs) const;

 private:
  SparseCodes codes_of(const Tensor& operand) const;

  DictionaryConfig config_;
  Device device_;
  /// One of the two, by the device. Their bias is less the thresholds, so that a feature is on where it is positive.
  std::optional<TiledEncoder> tiled_encoder_;
  std::optional<Linear> plain_encoder_;
  std::vector<float> thresholds_;
  Tensor decoder_;
  Tensor decoder_bias_;
};

}  // namespace mechgraph
