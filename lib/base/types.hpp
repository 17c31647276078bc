#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace mechgraph {

/// Sizes, offsets and corpus positions. Signed, as in Eigen and libtorch.
using Index = std::int64_t;
using TokenId = std::int32_t;
using FeatureId = std::int32_t;
using Path = std::filesystem::path;
/// A tensor's dimensions.
using Shape = std::vector<Index>;

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

constexpr Index ceil_div(Index a, Index b) {
  return (a + b - 1) / b;
}

}  // namespace mechgraph
