#pragma once

// What the kernels of table.hpp share. The inlined functions take the instruction set of their caller.

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstring>

#include "engine/edges/table.hpp"

namespace mechgraph {

template <typename Vector>
inline constexpr Index lanes_of = sizeof(Vector) / sizeof(float);
template <typename Vector>
using Words = RegisterOf<std::uint32_t, lanes_of<Vector>>::Type;
template <typename Vector>
using Halves = RegisterOf<std::uint16_t, lanes_of<Vector>>::Type;

/// A row of a table.
struct TableRow {
  std::byte* data;
  bool is_bf16;

  static TableRow of(float* values) { return {reinterpret_cast<std::byte*>(values), false}; }

  template <typename Vector>
  [[gnu::always_inline]] void load(Index at, Vector& values) const {
    if (!is_bf16) {
      std::memcpy(&values, data + 4 * at, sizeof values);
      return;
    }
    Halves<Vector> halves;
    std::memcpy(&halves, data + 2 * at, sizeof halves);
    const Words<Vector> bits = __builtin_convertvector(halves, Words<Vector>) << 16;
    std::memcpy(&values, &bits, sizeof values);
  }

  template <typename Vector>
  [[gnu::always_inline]] void store(Index at, const Vector& values) const {
    if (!is_bf16) {
      std::memcpy(data + 4 * at, &values, sizeof values);
      return;
    }
    Words<Vector> bits;
    std::memcpy(&bits, &values, sizeof bits);
    // To nearest, and to even on a tie.
    const auto halves = __builtin_convertvector((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, Halves<Vector>);
    std::memcpy(data + 2 * at, &halves, sizeof halves);
  }
};

class TableRows {
 public:
  /// Takes a whole table, or one entry.
  explicit TableRows(const Tensor& table)
      : first_{static_cast<std::byte*>(table.data_ptr()), table.scalar_type() == at::kBFloat16},
        entry_bytes_(table.stride(0) * table.element_size()),
        row_bytes_(table.size(-2) == 1 ? 0 : table.stride(-2) * table.element_size()) {}

  TableRow operator()(Index entry, Index row) const {
    return {first_.data + entry * entry_bytes_ + row * row_bytes_, first_.is_bf16};
  }
  Index row_bytes() const { return row_bytes_; }

 private:
  TableRow first_;
  Index entry_bytes_;
  Index row_bytes_;
};

/// fp32 rows for one thread, aligned for the widest loads.
class ScratchRows {
 public:
  ScratchRows(Index rows, Index width)
      : values_(at::zeros({rows, width})), data_(values_.data_ptr<float>()), width_(width) {}
  float* operator[](Index row) const { return data_ + row * width_; }

 private:
  Tensor values_;
  float* data_;
  Index width_;
};

/// The kernels work on this many entries at once, so that each load serves several sums.
inline constexpr Index table_tile = 4;

Index most_rows(const auto& items) {
  Index rows = 0;
  for (const auto& item : items) rows = std::max(rows, item.rows);
  return rows;
}

}  // namespace mechgraph
