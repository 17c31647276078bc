#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Rows of different lengths in one array: row i is values[offsets[i], offsets[i + 1]).
template <typename T>
struct Ragged {
  std::vector<Index> offsets{0};
  std::vector<T> values;

  Index rows() const { return std::ssize(offsets) - 1; }
  Index total() const { return offsets.back(); }
  Range range(Index row) const { return {offsets[row], offsets[row + 1]}; }
  std::span<const T> operator[](Index row) const {
    return {values.data() + offsets[row], values.data() + offsets[row + 1]};
  }

  void push_back(std::span<const T> row) {
    values.insert(values.end(), row.begin(), row.end());
    end_row();
  }
  /// Appends `row` as consecutive rows of `piece` values; the last may be shorter.
  void push_back_in_pieces(std::span<const T> row, std::size_t piece) {
    for (std::size_t at = 0; at < row.size(); at += piece) push_back(row.subspan(at, std::min(piece, row.size() - at)));
  }
  /// Makes a row of the values that were added since the last row ended.
  void end_row() { offsets.push_back(std::ssize(values)); }
  void append(const Ragged& other) {
    for (Index row = 0; row < other.rows(); ++row) push_back(other[row]);
  }

  bool operator==(const Ragged&) const = default;
};

/// One member of each record, as an array.
template <typename Record, typename Member>
std::vector<Member> column(const std::vector<Record>& records, Member Record::* member) {
  std::vector<Member> result;
  result.reserve(records.size());
  for (const Record& record : records) result.push_back(record.*member);
  return result;
}

}  // namespace mechgraph
