#include "similarity/rounding.hpp"

#include <cmath>

namespace mechgraph {

RoundedLength round_row(std::span<const MapEntry> row, Normalization normalization, std::vector<float>& values) {
  // With lengths below 2^26 and whole entries, every partial sum of an inner product is a whole number below 2^53.
  int exponent = 0;
  std::frexp(length_of(row), &exponent);
  const double unit = std::ldexp(1, exponent - 26);
  values.clear();
  double squared = 0;
  for (const MapEntry& entry : row) {
    values.push_back(static_cast<float>(std::rint(entry.value / unit)));
    squared += static_cast<double>(values.back()) * values.back();
  }
  if (squared == 0) return {};
  return {normalization == Normalization::cosine ? 1 / std::sqrt(squared) : unit, squared * unit * unit};
}

}  // namespace mechgraph
