#pragma once

#include <vector>

#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// The product of bytes for a CPU with AVX2 but without VNNI, where oneDNN has only reference code. That CPU adds two
/// products with a byte in 16 bits, which hold 2 x 255 x 63, so the weights have 7 bits.
class SevenBitMatrix {
 public:
  static constexpr Index largest_weight = 63;

  /// `rows` [out, in] is int8.
  explicit SevenBitMatrix(const Tensor& rows);

  /// What `multiply` takes, from int8 [tokens, in].
  static Tensor operand_of(const Tensor& x);
  /// y [tokens, out], in fp32 and contiguous, gets the exact products. On the calling thread.
  void multiply(const Tensor& operand, const Tensor& y) const;

 private:
  /// [blocks of 16 outputs, groups of 4 inputs, 16, 4]
  Tensor packed_;
  /// By output: what adding 128 to each input, to make it unsigned, adds to the product.
  Tensor surplus_;
};

}  // namespace mechgraph
