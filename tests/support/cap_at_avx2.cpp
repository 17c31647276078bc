// Linked with --wrap=__cpu_indicator_init, this hides AVX-512 from the code that chooses among the clones of a
// MECHGRAPH_SIMD function. That code runs while the program is loaded, too early to read a variable of the environment.

#include <gtest/gtest.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays): libgcc's names
extern "C" {
/// A bit for each of libgcc's processor features from number 32 on.
extern unsigned __cpu_features2[];
int __real___cpu_indicator_init();

int __wrap___cpu_indicator_init() {
  constexpr unsigned level_4 = 98;  // FEATURE_X86_64_V4
  const int result = __real___cpu_indicator_init();
  __cpu_features2[level_4 / 32 - 1] &= ~(1U << level_4 % 32);
  return result;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays)

TEST(CapAtAvx2, LeavesTheClonesForAvx2AsTheBest) {
  __builtin_cpu_init();
  EXPECT_FALSE(__builtin_cpu_supports("x86-64-v4"));
  EXPECT_TRUE(__builtin_cpu_supports("x86-64-v3"));
}
