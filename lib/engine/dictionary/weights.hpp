#pragma once

#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// All fp32.
struct DictionaryWeights {
  Tensor encoder;       ///< [d_in, d_sae]
  Tensor encoder_bias;  ///< [d_sae]
  Tensor decoder;       ///< [d_sae, d_out]
  Tensor decoder_bias;  ///< [d_out]
  Tensor threshold;     ///< [d_sae], at least 0: a feature is on above it. Undefined means 0.
  Tensor skip;          ///< [d_in, d_out]: a transcoder adds its input times this. Undefined for none.
};

/// The encoder's side is the encoder with its bias and thresholds. The decoder's side is the rest.
enum class DictionarySide { encoder, decoder };

}  // namespace mechgraph
