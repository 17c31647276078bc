#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "similarity/feature_map.hpp"
#include "similarity/rounding.hpp"

namespace mechgraph {

/// A feature map in half the room, with its keys numbered from 0 and its values rounded as `Kernel` rounds them. So it
/// gives a pair the very same similarity.
class PackedMap {
 public:
  struct Entry {
    std::int32_t key;
    float value;

    bool operator==(const Entry&) const = default;
  };

  explicit PackedMap(Normalization normalization = Normalization::cosine) : normalization_(normalization) {}
  explicit PackedMap(const FeatureMap& map, Normalization normalization = Normalization::cosine)
      : normalization_(normalization) {
    append(map);
  }
  /// A map whose rows have two halves, the even keys and the odd ones, which are two noisy measurements of one vector.
  /// In a product, key 2k of one row meets key 2k + 1 of the other. The similarity is that cosine times each row's
  /// `correction`. It is symmetric, but no kernel, and can exceed 1.
  static PackedMap crossed() {
    PackedMap map;
    map.crossing_ = 1;
    return map;
  }
  /// Spearman's correction for attenuation, from the cosine of a row's two halves.
  static double correction(double own_cosine);

  /// The first rows tell how much room `expected_rows` will take in all.
  void append(const FeatureMap& more, Index expected_rows = 0);

  Normalization normalization() const { return normalization_; }
  /// An upper bound on the product of two rows' lengths, times their factors.
  double most_scale() const { return crossing_ == 0 ? 1 : correction(0) * correction(0); }
  Index rows() const { return entries_.rows(); }
  Index total() const { return entries_.total(); }
  Index keys() const { return std::ssize(keys_); }
  Index longest_row() const { return longest_row_; }

  /// A row's entries, in the order in which they were given.
  std::span<const Entry> operator[](Index row) const { return entries_[row]; }
  /// The row's place among all entries.
  Range range(Index row) const { return entries_.range(row); }
  Range entries_of(Range rows) const { return {entries_.offsets[rows.begin], entries_.offsets[rows.end]}; }
  const RoundedLength& length(Index row) const { return lengths_[row]; }
  /// The key that has this number.
  std::int64_t key(std::int32_t number) const { return keys_[number]; }
  /// The number of the key that this one meets in a product.
  std::int32_t facing(std::int32_t number) const { return number ^ crossing_; }

  /// `product` is the inner product of the two rows' entries.
  float similarity(Index a, Index b, double product) const {
    return normalized(product, lengths_[a], lengths_[b], normalization_);
  }

  /// For each row, the first row that is equal to it.
  Labels first_equal_rows() const;

 private:
  /// `by_key` is all 0 before and after.
  void correct_length(Index row, std::vector<float>& by_key);

  Normalization normalization_;
  std::int32_t crossing_ = 0;
  Ragged<Entry> entries_;
  std::vector<RoundedLength> lengths_;
  std::vector<std::int64_t> keys_;
  boost::unordered_flat_map<std::int64_t, std::int32_t> numbers_;
  Index longest_row_ = 0;
};

/// One row of a map, spread out by key, to be compared with many others. Each thread needs its own.
class SpreadRow {
 public:
  explicit SpreadRow(const PackedMap& map) : map_(&map), values_(map.keys()) {}

  void load(Index row);

  float similarity(Index other) const;
  /// The `count` shared keys that add most to the similarity, each with its part of that. Two keys that
  /// face each other count as one.
  std::vector<MapEntry> leading_terms(Index other, Index count);

 private:
  const PackedMap* map_;
  Index row_ = 0;
  /// The loaded row's values, by the key that each entry faces.
  std::vector<float> values_;
  /// Scratch space by key. All 0 between calls.
  std::vector<double> terms_;
};

}  // namespace mechgraph
