#pragma once

#include "engine/compute/tensors.hpp"

namespace mechgraph {

// Products in 16-bit integers. A CPU multiplies those in pairs, twice as fast as floats, and adds them in 32 bits. Each
// vector is cut into blocks, and each block is scaled to a length under the square root of 2^31 and rounded. By Cauchy
// and Schwarz, the product of two blocks then fits 32 bits. Partial sums may wrap, since the arithmetic is modular.

/// An element of a rounded block's first half, and the same of its second half.
using Int16Pair = std::uint32_t;

/// How a vector is cut: into `count` blocks of `pairs` pairs, of which the last is padded with zeros.
struct Int16Blocks {
  static constexpr Index most_pairs = 64;

  explicit Int16Blocks(Index size)
      : count(ceil_div(size, 2 * most_pairs)), pairs(16 * ceil_div(size, 32 * std::max<Index>(count, 1))) {}

  Index count, pairs;
};

/// The least `peak` that a block is given, so that neither its inverse nor the step overflows.
inline constexpr float least_peak = 1e-30F;

/// What one unit of a rounded block stands for. `peak` is its largest magnitude, and `squares` the sum of the squares
/// of its elements over that peak. A NaN or an infinity among them gives NaN.
[[gnu::always_inline]] inline float int16_step(float peak, float squares) {
  // Rounding 128 elements adds under 6 to the length, and 46,340 is the limit.
  const float by_length = __builtin_sqrtf(squares) * (1.0F / 46'320);
  return peak * (by_length < 1.0F / 32'760 ? 1.0F / 32'760 : by_length);
}

/// The nearest whole numbers, for magnitudes under 2^15. Adding 1.5 x 2^23 leaves them in the low bits.
[[gnu::always_inline]] inline Int16Pair nearest_pair(float low, float high) {
  return (std::bit_cast<Int16Pair>(low + 0x1.8p23F) & 0xFFFF) | std::bit_cast<Int16Pair>(high + 0x1.8p23F) << 16;
}

/// The left operand of such a product. A row is rounded without regard to the others.
class Int16Rows {
 public:
  /// The rows that a kernel takes at once.
  static constexpr Index tile_rows = 6;

  /// `x` [rows, in] is fp32. Called inside a parallel region, it keeps to its thread.
  explicit Int16Rows(const Tensor& x);

  Index rows() const { return rows_; }
  /// From the first row of a tile: [blocks, tile_rows, most_pairs], and [blocks, tile_rows].
  const Int16Pair* pairs_from(Index row) const { return pairs_ + row * blocks_.count * Int16Blocks::most_pairs; }
  const float* steps_from(Index row) const { return steps_ + row * blocks_.count; }

 private:
  Index rows_;
  Int16Blocks blocks_;
  Tensor memory_;
  Int16Pair* pairs_;
  float* steps_;
};

}  // namespace mechgraph
