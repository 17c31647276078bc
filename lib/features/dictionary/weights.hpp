#pragma once

#include "compute/tensors.hpp"

namespace mechgraph {

/// All fp32.
struct DictionaryWeights {
  Tensor encoder;       ///< [d_in, d_sae]
  Tensor encoder_bias;  ///< [d_sae]
  Tensor decoder;       ///< [d_sae, d_in]
  Tensor decoder_bias;  ///< [d_in]
  Tensor threshold;     ///< [d_sae], at least 0: a feature is on above it. Undefined for 0.
};

}  // namespace mechgraph
