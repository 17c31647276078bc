#pragma once

// The innermost loop of a product in 16-bit integers, for each instruction set.

#include <array>
#include <cstring>

#include "base/simd.hpp"
#include "engine/compute/int16_rows.hpp"

namespace mechgraph {

template <Index Lanes>
using Int16Pairs = RegisterOf<std::int32_t, Lanes>::Type;

// Each of these adds, lane by lane, the products of the pair `x` with the pairs of `a` and of `b`. On x86 they are
// assembly, since the order matters: with both multiplications before both additions, AMD's Zen 3 is a sixth faster
// than in the order that the compiler picks.
#ifdef __x86_64__
// NOLINTBEGIN(misc-const-correctness): the assembly changes its operands

inline void add_pair_products(Int16Pairs<4>& sum_a, Int16Pairs<4>& sum_b, const Int16Pairs<4>& a,
                              const Int16Pairs<4>& b, std::int32_t x, std::false_type /*has_vnni*/) {
  Int16Pairs<4> first = Int16Pairs<4>{} + x;
  Int16Pairs<4> second = first;
  asm("pmaddwd %4, %2; pmaddwd %5, %3; paddd %2, %0; paddd %3, %1"
      : "+x"(sum_a), "+x"(sum_b), "+&x"(first), "+&x"(second)
      : "x"(a), "x"(b));
}

template <bool HasVnni>
[[gnu::target("avx2")]] void add_pair_products(Int16Pairs<8>& sum_a, Int16Pairs<8>& sum_b, const Int16Pairs<8>& a,
                                               const Int16Pairs<8>& b, std::int32_t x,
                                               std::bool_constant<HasVnni> /*has_vnni*/) {
  Int16Pairs<8> all = Int16Pairs<8>{} + x;
  if constexpr (HasVnni) {
    asm("%{vex%} vpdpwssd %3, %2, %0; %{vex%} vpdpwssd %4, %2, %1"
        : "+&x"(sum_a), "+&x"(sum_b)
        : "x"(all), "x"(a), "x"(b));
  } else {
    Int16Pairs<8> product;
    asm("vpmaddwd %4, %2, %3; vpmaddwd %5, %2, %2; vpaddd %3, %0, %0; vpaddd %2, %1, %1"
        : "+x"(sum_a), "+x"(sum_b), "+&x"(all), "=&x"(product)
        : "x"(a), "x"(b));
  }
}

template <bool HasVnni>
[[gnu::target("avx512f,avx512bw")]] void add_pair_products(Int16Pairs<16>& sum_a, Int16Pairs<16>& sum_b,
                                                           const Int16Pairs<16>& a, const Int16Pairs<16>& b,
                                                           std::int32_t x, std::bool_constant<HasVnni> /*has_vnni*/) {
  Int16Pairs<16> all = Int16Pairs<16>{} + x;
  if constexpr (HasVnni) {
    asm("vpdpwssd %3, %2, %0; vpdpwssd %4, %2, %1" : "+&v"(sum_a), "+&v"(sum_b) : "v"(all), "v"(a), "v"(b));
  } else {
    Int16Pairs<16> product;
    asm("vpmaddwd %4, %2, %3; vpmaddwd %5, %2, %2; vpaddd %3, %0, %0; vpaddd %2, %1, %1"
        : "+v"(sum_a), "+v"(sum_b), "+&v"(all), "=&v"(product)
        : "v"(a), "v"(b));
  }
}

// NOLINTEND(misc-const-correctness)
#else

inline void add_pair_products(Int16Pairs<4>& sum_a, Int16Pairs<4>& sum_b, const Int16Pairs<4>& a,
                              const Int16Pairs<4>& b, std::int32_t x, std::false_type /*has_vnni*/) {
  const std::int32_t low = static_cast<std::int16_t>(x);
  sum_a += (a << 16 >> 16) * low + (a >> 16) * (x >> 16);
  sum_b += (b << 16 >> 16) * low + (b >> 16) * (x >> 16);
}

#endif

/// One tile of an `Int16Rows`, and one panel of an `Int16Matrix`.
struct Int16Operands {
  Int16Blocks blocks;
  const Int16Pair* x;
  const float* x_steps;
  const Int16Pair* weights;
  const float* weight_steps;
};

/// `out` [Rows, 2 Lanes], whose rows are `Stride` apart, becomes their product plus `bias`. Call it through
/// `vectorized`.
template <Index Lanes, Index Rows, Index Stride, typename HasVnni>
void multiply_int16_tile(Int16Operands from, const float* bias, float* out, HasVnni has_vnni) {
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) std::memcpy(out + row * Stride, bias, 2 * Lanes * sizeof(float));
  for (Index block = 0; block < from.blocks.count; ++block) {
    std::array<Int16Pairs<Lanes>, 2 * Rows> sums{};
    for (const Int16Pair *x = from.x, *const end = x + from.blocks.pairs; x < end;) {
#pragma GCC unroll 4
      for (Index step = 0; step < 4; ++step, ++x, from.weights += 2 * Lanes) {
        Int16Pairs<Lanes> a;
        Int16Pairs<Lanes> b;
        std::memcpy(&a, from.weights, sizeof a);
        std::memcpy(&b, from.weights + Lanes, sizeof b);
#pragma GCC unroll 6
        for (Index row = 0; row < Rows; ++row) {
          add_pair_products(sums[2 * row], sums[2 * row + 1], a, b,
                            static_cast<std::int32_t>(x[row * Int16Blocks::most_pairs]), has_vnni);
        }
      }
    }
#pragma GCC unroll 12
    for (Index i = 0; i < 2 * Rows; ++i) {
      Floats<Lanes> steps;
      Floats<Lanes> total;
      float* const place = out + i / 2 * Stride + i % 2 * Lanes;
      std::memcpy(&steps, from.weight_steps + i % 2 * Lanes, sizeof steps);
      std::memcpy(&total, place, sizeof total);
      total += __builtin_convertvector(sums[i], Floats<Lanes>) * from.x_steps[i / 2] * steps;
      std::memcpy(place, &total, sizeof total);
    }
    from.x += Int16Rows::tile_rows * Int16Blocks::most_pairs;
    from.x_steps += Int16Rows::tile_rows;
    from.weight_steps += 2 * Lanes;
  }
}

}  // namespace mechgraph
