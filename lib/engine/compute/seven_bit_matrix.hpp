#pragma once

#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// Exact products of small whole numbers with AVX2 alone. Its instruction for bytes adds pairs of products in 16 bits,
/// and saturates, so the weights have only 7 bits. Those sums stay in 16 bits for a *run* of 48 inputs. They cannot
/// overflow there, by Cauchy and Schwarz, since the operands' runs are no longer than the limits below.
class SevenBitMatrix {
 public:
  static constexpr Index largest_weight = 63;
  /// Before rounding, which adds under 3.5 to each.
  static constexpr double longest_weight_run = 156, longest_input_run = 201;

  /// [rows, 1]: the length of the longest run in each row of `rows` [rows, in].
  static Tensor longest_runs(const Tensor& rows);

  SevenBitMatrix() = default;
  /// `rows` [out, in] is int8.
  explicit SevenBitMatrix(const Tensor& rows);

  /// From `x` [tokens, in] in int8, what `multiply` takes.
  static Tensor operand_of(const Tensor& x);
  /// y [tokens, out] = x times the transposed rows, in fp32 and contiguous. On the calling thread, which needs AVX2.
  void multiply(const Tensor& operand, const Tensor& y) const;

 private:
  /// [blocks of outputs, stretches of inputs, 1 + steps, 64 bytes]. A stretch begins with the start of its sums, which
  /// takes back what adding 128 to each input, to make it unsigned, adds to them.
  Tensor packed_;
};

}  // namespace mechgraph
