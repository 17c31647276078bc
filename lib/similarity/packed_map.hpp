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

  /// The first rows tell how much room `expected_rows` will take in all.
  void append(const FeatureMap& more, Index expected_rows = 0);

  Normalization normalization() const { return normalization_; }
  Index rows() const { return entries_.rows(); }
  Index total() const { return entries_.total(); }
  Index keys() const { return std::ssize(keys_); }
  Index longest_row() const { return longest_row_; }

  /// In the order in which they were given.
  std::span<const Entry> operator[](Index row) const { return entries_[row]; }
  /// The row's place among all entries.
  Range range(Index row) const { return entries_.range(row); }
  Range entries_of(Range rows) const { return {entries_.offsets[rows.begin], entries_.offsets[rows.end]}; }
  const RoundedLength& length(Index row) const { return lengths_[row]; }
  /// The key that has this number.
  std::int64_t key(std::int32_t number) const { return keys_[number]; }

  /// `product` is the inner product of the two rows' entries.
  float similarity(Index a, Index b, double product) const {
    return normalized(product, lengths_[a], lengths_[b], normalization_);
  }

  /// For each row, the first row that is equal to it.
  Labels first_equal_rows() const;

 private:
  Normalization normalization_;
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
  /// The `count` shared keys that add most to the similarity, each with its part of that.
  std::vector<MapEntry> leading_terms(Index other, Index count) const;

 private:
  const PackedMap* map_;
  Index row_ = 0;
  std::vector<float> values_;
};

}  // namespace mechgraph
