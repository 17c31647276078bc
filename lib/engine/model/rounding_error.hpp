#pragma once

#include "engine/model/forward_pass.hpp"

// `auto` tries its precision on 47 tokens of English. It falls back to fp32 if the median error is above 1e-3 for
// int16, 3e-3 for tf32 or 3e-2 for bf16, or if the largest is above ten times that.

namespace mechgraph {

/// How far the tokens' residual vectors are from those of fp32, relative to their lengths.
struct RoundingError {
  double median, worst;
};

/// After the first `blocks` blocks, in the device's precision, beside fp32 on the CPU. It holds one block at a time.
/// The first token of each sequence is left out, since no dictionary reads BOS; there must be another.
RoundingError rounding_error(const Checkpoint& checkpoint, Index blocks, const Ragged<TokenId>& sequences,
                             const Device& device);

}  // namespace mechgraph
