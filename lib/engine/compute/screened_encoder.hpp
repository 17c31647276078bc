#pragma once

#include <optional>
#include <vector>

#include "engine/codes/codes.hpp"
#include "engine/compute/onednn.hpp"
#include "engine/compute/seven_bit_matrix.hpp"

// With TopK and VNNI, screening starts at 512 k latents in fp32, 1,024 k in int16 and 2,048 k in bf16. With AVX2 alone
// it starts at four times those widths.

namespace mechgraph {

/// The encoder's fp32 codes, for about a third of the work. A product in int8 gives an upper bound on each
/// pre-activation, which proves nearly all features to be off. Only the rest are computed, in fp32.
///
/// With x = x' + e and w = w' + f, where x' and w' are on the grids of int8,
///     x . w - x' . w' = e . w + x' . f <= |e| |w| + |x'| |f|.
class ScreenedEncoder {
 public:
  /// Whether this CPU multiplies bytes faster than floats, and the dictionary is wide enough to gain on a dense product
  /// of that precision.
  static bool pays(Index d_in, Index d_sae, std::optional<Index> top_k, Precision precision);

  /// `weight` [d_in, d_sae] and `bias` [d_sae] are fp32.
  ScreenedEncoder(const Tensor& weight, const Tensor& bias, std::optional<Index> top_k);

  /// On the calling thread. `inputs` [tokens, d_in] is fp32 and contiguous. A token's code does not depend on the
  /// others.
  SparseCodes encode(const Tensor& inputs) const;

 private:
  std::optional<Index> top_k_;
  /// w' in int8, a tile of features each: one of the two, by the CPU.
  std::vector<PackedMatrix> tiles_;
  std::vector<SevenBitMatrix> narrow_tiles_;
  /// w: [d_sae, d_in].
  Tensor rows_;
  /// By feature: the bias, the step of its grid, |w| and |f|.
  std::vector<float> biases_, steps_, lengths_, errors_;
};

}  // namespace mechgraph
