#pragma once

#include <span>
#include <vector>

#include "similarity/feature_map.hpp"

namespace mechgraph {

/// Rows of the cosine kernel of a feature map, through an inverted index. An entry is summed in fp64 by rising key and
/// then rounded, so it depends on its two items alone, and the matrix is exactly symmetric. An item with no entries has
/// similarity 0 to everything.
class CosineKernel {
 public:
  explicit CosineKernel(FeatureMap map);

  Index size() const { return rows_.rows(); }
  /// `out` is [rows, size()]. Uses all threads.
  void compute(Range rows, std::span<float> out) const;

 private:
  struct Posting {
    std::int32_t item;
    double value;
  };

  /// Unit vectors, with each key replaced by its row of `postings_`.
  FeatureMap rows_;
  Ragged<Posting> postings_;
};

}  // namespace mechgraph
