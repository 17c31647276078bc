#pragma once

#include <functional>
#include <span>
#include <vector>

#include "similarity/feature_map.hpp"
#include "similarity/product.hpp"
#include "similarity/rounding.hpp"

namespace mechgraph {

/// The normalised inner products between two lists of sparse vectors. One with no entries has similarity 0 to all.
/// They are exact, for vectors as `round_row` rounds them.
class Kernel {
 public:
  /// Called from all threads at once.
  using RowVisitor = std::function<void(Index row, std::span<const float> values)>;

  explicit Kernel(const FeatureMap& map, Normalization normalization = Normalization::cosine)
      : Kernel(map, map, normalization) {}
  Kernel(const FeatureMap& rows, const FeatureMap& columns, Normalization normalization = Normalization::cosine);

  Index rows() const { return rows_.rows(); }
  Index columns() const { return std::ssize(column_lengths_); }

  void visit_rows(Range rows, const RowVisitor& visit) const;
  /// Computes a few rows on the calling thread alone. `out` is [rows, columns()].
  void compute(Range rows, std::span<float> out) const;

  /// The product with a square kernel, which must outlive the function. For a cosine it goes through the feature map,
  /// and never forms the matrix. It has the same bits on any number of threads.
  SymmetricProduct product() const;

  /// Rows in one call of `compute` that make the best use of the cache.
  static constexpr Index block = 16;

 private:
  struct Entry {
    /// In a row the key's number, and in a list of postings the column.
    std::int32_t index;
    float value;
  };

  void index_columns(const FeatureMap& columns, const std::vector<std::int32_t>& keys, Index key_count);
  void normalize(Index row, std::span<const double> sums, std::span<float> out) const;
  Eigen::VectorXd factored_product(const Eigen::VectorXd& vector) const;

  Normalization normalization_;
  /// Keys are numbered from 0, the common ones first, and come first in each row too.
  Ragged<Entry> rows_;
  std::vector<RoundedLength> row_lengths_;
  std::vector<RoundedLength> column_lengths_;
  /// The factors of `column_lengths_` again, side by side for the inner loop.
  std::vector<double> column_factors_;
  /// `tiles_` has the columns' values for the common keys: [tiles of columns, common_keys_, columns of a tile].
  Index common_keys_ = 0;
  std::vector<float> tiles_;
  /// For each key, the columns that have it, with their values. Empty for the common keys.
  Ragged<Entry> postings_;
};

}  // namespace mechgraph
