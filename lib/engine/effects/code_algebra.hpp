#pragma once

#include "engine/codes/codes.hpp"

namespace mechgraph {

/// a - b, row by row, without the entries that cancel.
SparseCodes code_difference(const SparseCodes& a, const SparseCodes& b);

/// Only the features whose entry in `mask` is `kept`.
SparseCodes restricted(const SparseCodes& codes, const std::vector<bool>& mask, bool kept);

/// Each row becomes the mean of the rows that have its slot. Slots are numbered from 0.
SparseCodes averaged(const SparseCodes& codes, const std::vector<Index>& slots);

/// Sparse codes with a row for each feature, and not for each token.
struct TransposedCodes {
  explicit TransposedCodes(const SparseCodes& codes);

  /// The features that have an entry, ascending.
  std::vector<Index> features;
  /// A row for each of `features`, in which an entry's `feature` is the number of a token.
  SparseCodes tokens;
};

}  // namespace mechgraph
