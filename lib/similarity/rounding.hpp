#pragma once

// A vector is rounded to a grid, about 2^-26 of its length, on which products add exactly in fp64. Whole numbers stay
// as they are. So the order of a sum is free, a similarity depends on its two items alone, and it is symmetric.

#include <array>

#include "similarity/feature_map.hpp"

namespace mechgraph {

enum class Normalization {
  cosine,
  /// <a, b> / (<a, a> + <b, b> - <a, b>), which for maps of ones is intersection over union.
  jaccard,
  /// The inner products themselves.
  none,
};

struct RoundedLength {
  /// Scales the stored, rounded entries to the vector whose inner products are wanted.
  double factor = 0;
  double squared = 0;
};

/// Leaves the rounded entries in `values`, as whole numbers.
RoundedLength round_row(std::span<const MapEntry> row, Normalization normalization, std::vector<float>& values);

/// The similarity of two rounded vectors, from their inner product.
inline float normalized(double product, const RoundedLength& a, const RoundedLength& b, Normalization normalization) {
  const double shared = product * (a.factor * b.factor);
  const bool is_plain = normalization != Normalization::jaccard || shared == 0;
  return static_cast<float>(is_plain ? shared : shared / (a.squared + b.squared - shared));
}

/// The inner product of `row` with a vector whose value at a key is `other(key)`. It is exact if both are rounded.
template <typename Entry, typename Other>
double sparse_product(std::span<const Entry> row, const Other& other) {
  // Four sums, so that no addition waits for the last.
  std::array<double, 4> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= row.size(); i += sums.size()) {
#pragma GCC unroll 4
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += double{row[i + j].value} * other(row[i + j].key);
  }
  for (; i < row.size(); ++i) sums[0] += double{row[i].value} * other(row[i].key);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

}  // namespace mechgraph
