#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// SplitMix64's finaliser: a bijection in which every input bit affects every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// A stream of random numbers keyed by seed, purpose and item, so that no draw depends on which rank makes it or
/// on what was drawn before. The standard library's distributions differ between platforms; these do not.
class Random {
 public:
  Random(Index seed, std::string_view purpose, Index item = 0);

  std::uint64_t bits();
  /// Uniform in [0, count).
  Index below(Index count);
  /// Uniform in (0, 1), never at either end.
  double uniform();
  double normal();
  /// This stream as it is after `count` calls of `normal`.
  Random after_normals(Index count) const;

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (Index i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }
  std::vector<Index> permutation(Index count);

 private:
  std::uint64_t state_;
};

}  // namespace mechgraph
