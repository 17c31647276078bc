#pragma once

#include "compute/ops.hpp"
#include "features/codes/codes.hpp"
#include "features/dictionary/weights.hpp"
#include "features/recipe/config.hpp"

namespace mechgraph {

inline Sparsity sparsity_of(const DictionaryConfig& config) {
  return {config.top_k, config.kind == DictionaryConfig::Kind::groupmax};
}

/// A sparse autoencoder, ready to encode.
class Dictionary {
 public:
  /// The device's budget is what is left for the work of a batch.
  Dictionary(const DictionaryConfig& config, const DictionaryWeights& weights, const Device& device);

  /// `inputs` is [tokens, d_in] in fp32. All results reach the host in one copy.
  Encoded encode(const Tensor& inputs) const;

 private:
  DictionaryConfig config_;
  /// Its bias is less the thresholds, so that a feature is on where it is positive.
  Encoder encoder_;
  /// Undefined for 0.
  Tensor thresholds_;
  Tensor decoder_;
  Tensor decoder_bias_;
};

}  // namespace mechgraph
