#pragma once

#include "features/formats/description.hpp"
#include "model/tensors.hpp"

namespace mechgraph {

/// All fp32.
struct DictionaryWeights {
  Tensor encoder;       ///< [d_in, d_sae]
  Tensor encoder_bias;  ///< [d_sae]
  Tensor decoder;       ///< [d_sae, d_in]
  Tensor decoder_bias;  ///< [d_in]
  Tensor threshold;     ///< [d_sae], at least 0: a feature is on above it. Undefined for 0.

  /// With gates and all fixed changes of the input folded in. The shapes have been checked.
  static DictionaryWeights read(const DictionaryDescription& description);
  /// Under SAELens's names.
  void write(const Target& safetensors) const;
};

}  // namespace mechgraph
