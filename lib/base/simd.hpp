#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

/// Compiles a hot loop once per instruction set and picks one at start-up, since the nodes of a cluster differ.
#if defined(__x86_64__) && !defined(__clang__)
#define MECHGRAPH_SIMD __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define MECHGRAPH_SIMD
#endif

namespace mechgraph {

inline constexpr std::int64_t simd_lanes = 16;
/// One AVX-512 register, or several narrower ones. Pass it by reference: by value its ABI differs between the clones.
using Floats = float __attribute__((vector_size(4 * simd_lanes)));

/// Inlined, so that it takes the instruction set of its caller. The order of the sum depends on that.
[[gnu::always_inline]] inline float simd_dot(const float* a, const float* b, std::int64_t size) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

/// exp(x) within two units in the last place, in a form that vectorises. Below -87 it gives about 1e-38, not 0.
[[gnu::always_inline]] inline float simd_exp(float x) {
  x = x < -87.0F ? -87.0F : x;
  x = x > 88.0F ? 88.0F : x;
  // x = n ln 2 + r. Adding 1.5 x 2^23 rounds to a whole number, and leaves it in the low bits.
  const float shifted = x * std::numbers::log2e_v<float> + 0x1.8p23F;
  const float n = shifted - 0x1.8p23F;
  const float r = (x - n * 0x1.63p-1F) + n * 0x1.bd0106p-13F;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
  const float series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)));
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
}

}  // namespace mechgraph
