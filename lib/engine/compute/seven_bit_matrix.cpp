#include "engine/compute/seven_bit_matrix.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <immintrin.h>

#include <array>
#include <cstring>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The sums of this many tokens and outputs fill eight registers.
constexpr Index tokens_at_once = 4;
constexpr Index outputs_at_once = 16;
constexpr Index inputs_in_a_lane = 4;

using Sums = RegisterOf<std::int32_t, 8>::Type;

Index missing_to(Index multiple, Index size) {
  return ceil_div(size, multiple) * multiple - size;
}

/// `x` has `tokens_at_once` rows of `groups` lanes. `out` is [tokens_at_once, outputs_at_once].
[[gnu::target("avx2")]] void multiply_bytes(const std::uint8_t* x, const std::int8_t* weights, Index groups,
                                            const std::int32_t* surplus, float* out) {
  const __m256i ones = _mm256_set1_epi16(1);
  std::array<Sums, 2 * tokens_at_once> sums{};
  for (Index group = 0; group < groups; ++group) {
#pragma GCC unroll 8
    for (Index i = 0; i < 2 * tokens_at_once; ++i) {
      std::int32_t four = 0;
      std::memcpy(&four, x + (i / 2 * groups + group) * inputs_in_a_lane, sizeof four);
      const __m256i eight_outputs = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(weights) + 2 * group + i % 2);
      sums[i] +=
          reinterpret_cast<Sums>(_mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_set1_epi32(four), eight_outputs), ones));
    }
  }
#pragma GCC unroll 8
  for (Index i = 0; i < 2 * tokens_at_once; ++i) {
    Sums added;
    std::memcpy(&added, surplus + i % 2 * 8, sizeof added);
    _mm256_storeu_ps(out + i * 8, __builtin_convertvector(sums[i] - added, Floats<8>));
  }
}

}  // namespace

SevenBitMatrix::SevenBitMatrix(const Tensor& rows) {
  const Tensor padded = at::constant_pad_nd(
      rows, {0, missing_to(inputs_in_a_lane, rows.size(1)), 0, missing_to(outputs_at_once, rows.size(0))});
  packed_ = padded.view({padded.size(0) / outputs_at_once, outputs_at_once, -1, inputs_in_a_lane})
                .transpose(1, 2)
                .contiguous();
  surplus_ = padded.sum(1).mul(128).to(at::kInt);
}

Tensor SevenBitMatrix::operand_of(const Tensor& x) {
  return at::constant_pad_nd(x.view(at::kByte).bitwise_xor(128),
                             {0, missing_to(inputs_in_a_lane, x.size(1)), 0, missing_to(tokens_at_once, x.size(0))});
}

void SevenBitMatrix::multiply(const Tensor& operand, const Tensor& y) const {
  const Index groups = packed_.size(1);
  const Index tokens = y.size(0);
  const Index outputs = y.size(1);
  const auto* const x = operand.data_ptr<std::uint8_t>();
  auto* const products = y.data_ptr<float>();
  std::array<float, tokens_at_once * outputs_at_once> block{};
  // A block of weights stays in the level 1 cache while all tokens go by.
  for (Index first = 0; first < outputs; first += outputs_at_once) {
    const auto* const weights = packed_.data_ptr<std::int8_t>() + first * groups * inputs_in_a_lane;
    const auto* const surplus = surplus_.data_ptr<std::int32_t>() + first;
    for (Index token = 0; token < tokens; token += tokens_at_once) {
      multiply_bytes(x + token * groups * inputs_in_a_lane, weights, groups, surplus, block.data());
      for (Index i = 0; i < std::min(tokens_at_once, tokens - token); ++i)
        std::copy_n(&block[i * outputs_at_once], std::min(outputs_at_once, outputs - first),
                    products + (token + i) * outputs + first);
    }
  }
}

}  // namespace mechgraph
