#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <type_traits>

#include "base/types.hpp"

namespace mechgraph {

inline constexpr Index max_lanes = 16;

/// The floats in the widest register that this process uses: 16 with AVX-512, 8 with AVX2, and else 4, as with Arm's
/// NEON. It is found at run time, since the nodes of a cluster differ, and MECHGRAPH_MAX_ISA can lower it.
Index simd_lanes();
/// Whether registers of that width multiply and add integers in one instruction. A lowered width never does.
bool simd_has_vnni();
/// Whether they multiply pairs of bf16 numbers.
bool simd_has_bf16();

#ifdef __x86_64__
inline constexpr bool is_x86 = true;
#else
inline constexpr bool is_x86 = false;
#endif

template <typename Element, Index Lanes>
struct RegisterOf {
  using Type [[gnu::vector_size(sizeof(Element) * Lanes)]] = Element;
};
/// One register. Pass it by reference: by value its ABI differs between the instruction sets.
template <Index Lanes>
using Floats = RegisterOf<float, Lanes>::Type;

/// Adds a register's halves until one lane is left.
template <Index Lanes>
[[gnu::always_inline]] inline float sum_of_lanes(const Floats<Lanes>& all) {
  if constexpr (Lanes == 1) {
    return all[0];
  } else {
    std::array<Floats<Lanes / 2>, 2> halves;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::memcpy(halves.data(), &all, sizeof all);
    halves[0] += halves[1];
    return sum_of_lanes<Lanes / 2>(halves[0]);
  }
}

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx512cd,avx2,fma,bmi,bmi2"),
  gnu::flatten]] auto on_avx512(Loop loop) {
  return loop(std::integral_constant<Index, 16>());
}
template <typename Loop>
[[gnu::target("avx2,fma,bmi,bmi2"), gnu::flatten]] auto on_avx2(Loop loop) {
  return loop(std::integral_constant<Index, 8>());
}
#endif
template <typename Loop>
[[gnu::flatten]] auto on_four_lanes(Loop loop) {
  return loop(std::integral_constant<Index, 4>());
}

/// Compiles a hot loop, with all that it calls, once for each instruction set, and runs the version that `simd_lanes`
/// picks. The loop gets the lanes as a constant. It should capture numbers and pointers by value, so that they stay in
/// registers.
template <typename Loop>
auto vectorized(Loop loop) {
#ifdef __x86_64__
  const Index lanes = simd_lanes();
  if (lanes == 16) return on_avx512(loop);
  if (lanes == 8) return on_avx2(loop);
#endif
  return on_four_lanes(loop);
}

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

/// ln(x) for a positive normal x, within three units in the last place, in a form that vectorises.
[[gnu::always_inline]] inline float simd_log(float x) {
  // x = 2^n m, with m between the square roots of 1/2 and of 2.
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::int32_t n = std::bit_cast<std::int32_t>(bits - 0x3F3504F3U) >> 23;
  const auto m = std::bit_cast<float>(bits - (static_cast<std::uint32_t>(n) << 23));
  const float s = (m - 1) / (m + 1);
  const float z = s * s;
  const float series = 2 * s + s * z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
  return static_cast<float>(n) * std::numbers::ln2_v<float> + series;
}

}  // namespace mechgraph
