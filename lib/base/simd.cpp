#include "base/simd.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

#ifdef __x86_64__

namespace {

Index lanes_of_processor() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) return 4;
  // Every processor that has these two has the other parts of AVX-512 that the loops use.
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? 16 : 8;
}

bool has_avx_vnni() {
  std::array<unsigned, 4> found{};
  return __get_cpuid_count(7, 1, found.data(), &found[1], &found[2], &found[3]) != 0 && (found[0] & 1U << 4) != 0;
}

Index lanes_allowed() {
  const std::string cap = lower_case(environment("MECHGRAPH_MAX_ISA").value_or("avx512"));
  if (cap == "sse2") return 4;
  if (cap == "avx2") return 8;
  if (cap != "avx512") bad_input("MECHGRAPH_MAX_ISA is \"{}\", but it must be sse2, avx2 or avx512", cap);
  return max_lanes;
}

}  // namespace

Index simd_lanes() {
  static const Index lanes = std::min(lanes_of_processor(), lanes_allowed());
  return lanes;
}

bool simd_has_vnni() {
  static const bool has = (simd_lanes() == max_lanes && __builtin_cpu_supports("avx512vnni")) ||
                          (simd_lanes() == 8 && lanes_allowed() == max_lanes && has_avx_vnni());
  return has;
}

bool simd_has_bf16() {
  return simd_lanes() == max_lanes && __builtin_cpu_supports("avx512bf16");
}

#else

Index simd_lanes() {
  return 4;
}

bool simd_has_vnni() {
  return false;
}

bool simd_has_bf16() {
  return false;
}

#endif

}  // namespace mechgraph
