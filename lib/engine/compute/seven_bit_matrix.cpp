#include "engine/compute/seven_bit_matrix.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The sums of this many tokens and outputs fill twelve registers.
constexpr Index tokens_at_once = 6;
constexpr Index outputs_at_once = 16;
/// A step takes four inputs: two of each of a stretch's two runs.
constexpr Index stretch_steps = 24;
constexpr Index stretch_inputs = 4 * stretch_steps;

/// Pads a matrix with zeros to multiples of `rows` and of a stretch.
Tensor in_whole_stretches(const Tensor& matrix, Index rows) {
  const auto missing = [](Index multiple, Index size) { return ceil_div(size, multiple) * multiple - size; };
  return at::constant_pad_nd(matrix, {0, missing(stretch_inputs, matrix.size(1)), 0, missing(rows, matrix.size(0))});
}

#ifdef __x86_64__
using Sums = RegisterOf<std::int32_t, 8>::Type;

/// `x` is [stretches, tokens_at_once, steps] of four bytes. `out` is [tokens_at_once, outputs_at_once].
[[gnu::target("avx2")]] void multiply_bytes(const std::int32_t* x, const std::int8_t* packed, Index stretches,
                                            float* out) {
  const auto* weights = reinterpret_cast<const __m256i*>(packed);
  std::array<Sums, 2 * tokens_at_once> totals{};
  for (Index stretch = 0; stretch < stretches; ++stretch, x += tokens_at_once * stretch_steps) {
    std::array<Sums, 2 * tokens_at_once> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
#pragma GCC unroll 12
    for (Index i = 0; i < 2 * tokens_at_once; ++i)
      sums[i] = reinterpret_cast<Sums>(_mm256_loadu_si256(weights + i % 2));
    weights += 2;
#pragma GCC unroll 4
    for (Index step = 0; step < stretch_steps; ++step, weights += 2) {
      const __m256i a = _mm256_loadu_si256(weights);
      const __m256i b = _mm256_loadu_si256(weights + 1);
#pragma GCC unroll 6
      for (Index token = 0; token < tokens_at_once; ++token) {
        // NOLINTNEXTLINE(misc-const-correctness): the assembly changes it
        __m256i four = _mm256_set1_epi32(x[token * stretch_steps + step]);
        __m256i product;
        // In this order, for the reason that int16_kernel.hpp gives.
        asm("vpmaddubsw %4, %2, %3; vpmaddubsw %5, %2, %2; vpaddw %3, %0, %0; vpaddw %2, %1, %1"
            : "+x"(sums[2 * token]), "+x"(sums[2 * token + 1]), "+&x"(four), "=&x"(product)
            : "x"(a), "x"(b));
      }
    }
#pragma GCC unroll 12
    for (Index i = 0; i < 2 * tokens_at_once; ++i)
      totals[i] += reinterpret_cast<Sums>(_mm256_madd_epi16(reinterpret_cast<__m256i>(sums[i]), _mm256_set1_epi16(1)));
    // The totals stay in memory, and leave the registers to the sums.
    asm("" : "+m"(totals));
  }
#pragma GCC unroll 12
  for (Index i = 0; i < 2 * tokens_at_once; ++i)
    _mm256_storeu_ps(out + i * 8, __builtin_convertvector(totals[i], Floats<8>));
}
#else
void multiply_bytes(const std::int32_t* /*x*/, const std::int8_t* /*packed*/, Index /*stretches*/, float* /*out*/) {
  fail("products in seven bits need AVX2");
}
#endif

}  // namespace

Tensor SevenBitMatrix::longest_runs(const Tensor& rows) {
  const Tensor by_place = in_whole_stretches(rows, 1).square().view({rows.size(0), -1, stretch_steps, 4});
  const Tensor sums = by_place.sum(2).view({rows.size(0), -1, 2});
  return sums.select(2, 0).add(sums.select(2, 1)).amax(1, /*keepdim=*/true).sqrt();
}

SevenBitMatrix::SevenBitMatrix(const Tensor& rows) {
  const Tensor padded = in_whole_stretches(rows, outputs_at_once);
  const Index stretches = padded.size(1) / stretch_inputs;
  // Four bytes move as one.
  const Tensor steps = padded.view(at::kInt)
                           .view({-1, outputs_at_once, stretches, stretch_steps})
                           .permute({0, 2, 3, 1})
                           .contiguous()
                           .view(at::kChar);
  const Tensor sums = steps.sum(2, /*keepdim=*/true, at::kShort).unflatten(3, {-1, 2});
  // Only the low 16 bits of 128 times a run's sum count.
  const Tensor starts =
      sums.select(4, 0).add(sums.select(4, 1)).to(at::kInt).mul_(-128).view(at::kShort).slice(3, 0, {}, 2);
  packed_ = at::cat({starts.contiguous().view(at::kChar), steps}, 2);
}

Tensor SevenBitMatrix::operand_of(const Tensor& x) {
  const Tensor padded = in_whole_stretches(x, tokens_at_once).view(at::kByte).bitwise_xor(128);
  return padded.view(at::kInt)
      .view({-1, tokens_at_once, padded.size(1) / stretch_inputs, stretch_steps})
      .transpose(1, 2)
      .contiguous();
}

void SevenBitMatrix::multiply(const Tensor& operand, const Tensor& y) const {
  const Index stretches = packed_.size(1);
  const Index tokens = y.size(0);
  const Index outputs = y.size(1);
  const auto* const x = operand.data_ptr<std::int32_t>();
  auto* const products = y.data_ptr<float>();
  std::array<float, tokens_at_once * outputs_at_once> block{};
  // A block of weights stays in the level 1 cache while all tokens go by.
  for (Index first = 0; first < outputs; first += outputs_at_once) {
    const auto* const weights = packed_.data_ptr<std::int8_t>() + first / outputs_at_once * packed_.stride(0);
    for (Index token = 0; token < tokens; token += tokens_at_once) {
      multiply_bytes(x + token * stretches * stretch_steps, weights, stretches, block.data());
      for (Index i = 0; i < std::min(tokens_at_once, tokens - token); ++i) {
        float* const row = products + (token + i) * outputs + first;
        // A copy of a fixed size needs no call.
        if (first + outputs_at_once <= outputs) {
          std::memcpy(row, &block[i * outputs_at_once], outputs_at_once * sizeof(float));
        } else {
          std::copy_n(&block[i * outputs_at_once], outputs - first, row);
        }
      }
    }
  }
}

}  // namespace mechgraph
