#include "circuits/masked/table.hpp"

#include <ATen/ops/zeros.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

using Words = std::uint32_t __attribute__((vector_size(4 * table_lanes)));
using Halves = std::uint16_t __attribute__((vector_size(2 * table_lanes)));

/// A row of a table.
struct Row {
  std::byte* data;
  bool is_bf16;

  static Row of(const float* values) { return {reinterpret_cast<std::byte*>(const_cast<float*>(values)), false}; }

  [[gnu::always_inline]] void load(Index at, Floats& values) const {
    if (!is_bf16) {
      std::memcpy(&values, data + 4 * at, sizeof values);
      return;
    }
    Halves halves;
    std::memcpy(&halves, data + 2 * at, sizeof halves);
    const Words bits = __builtin_convertvector(halves, Words) << 16;
    std::memcpy(&values, &bits, sizeof values);
  }

  [[gnu::always_inline]] void store(Index at, const Floats& values) const {
    if (!is_bf16) {
      std::memcpy(data + 4 * at, &values, sizeof values);
      return;
    }
    Words bits;
    std::memcpy(&bits, &values, sizeof bits);
    // To nearest, and to even on a tie.
    const auto halves = __builtin_convertvector((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, Halves);
    std::memcpy(data + 2 * at, &halves, sizeof halves);
  }
};

class Rows {
 public:
  /// Of a table, or of one entry.
  explicit Rows(const Tensor& table)
      : first_{static_cast<std::byte*>(table.data_ptr()), table.scalar_type() == at::kBFloat16},
        entry_bytes_(table.stride(0) * table.element_size()),
        row_bytes_(table.size(-2) == 1 ? 0 : table.stride(-2) * table.element_size()) {}

  Row operator()(Index entry, Index row) const {
    return {first_.data + entry * entry_bytes_ + row * row_bytes_, first_.is_bf16};
  }

 private:
  Row first_;
  Index entry_bytes_;
  Index row_bytes_;
};

struct WeightedRow {
  Row row;
  float weight;
};

[[gnu::always_inline]] inline float total(const Floats& values) {
  const auto eight = __builtin_shufflevector(values, values, 0, 1, 2, 3, 4, 5, 6, 7) +
                     __builtin_shufflevector(values, values, 8, 9, 10, 11, 12, 13, 14, 15);
  const auto four =
      __builtin_shufflevector(eight, eight, 0, 1, 2, 3) + __builtin_shufflevector(eight, eight, 4, 5, 6, 7);
  return (four[0] + four[2]) + (four[1] + four[3]);
}

/// Columns [at, at + Vectors x lanes) of the sum, held in registers while the terms go by.
template <Index Vectors>
[[gnu::always_inline]] inline void sum_columns(std::span<const WeightedRow> terms, Index at, Row out) {
  std::array<Floats, Vectors> sums{};
  for (const auto& [row, weight] : terms) {
#pragma GCC unroll 16
    for (Index i = 0; i < Vectors; ++i) {
      Floats values;
      row.load(at + i * table_lanes, values);
      sums[i] += weight * values;
    }
  }
#pragma GCC unroll 16
  for (Index i = 0; i < Vectors; ++i) out.store(at + i * table_lanes, sums[i]);
}

/// `out` may be one of the terms.
MECHGRAPH_SIMD void sum_rows(std::span<const WeightedRow> terms, Index width, Row out) {
  constexpr Index wide = 8;
  Index at = 0;
  for (; at + wide * table_lanes <= width; at += wide * table_lanes) sum_columns<wide>(terms, at, out);
  for (; at < width; at += table_lanes) sum_columns<1>(terms, at, out);
}

MECHGRAPH_SIMD float dot(Row a, Row b, Index width) {
  Floats sum{};
  for (Index at = 0; at < width; at += table_lanes) {
    Floats x;
    Floats y;
    a.load(at, x);
    b.load(at, y);
    sum += x * y;
  }
  return total(sum);
}

constexpr Index tile = 4;

/// out[i][j] += a[i] . b[j] for `tile` rows a, and b up to a multiple of `tile`. a and b are contiguous.
MECHGRAPH_SIMD void add_products(const float* a, const float* b, Index b_rows, Index width, float* out,
                                 Index out_stride) {
  for (Index first = 0; first < b_rows; first += tile, b += tile * width) {
    std::array<Floats, tile * tile> sums{};
    for (Index at = 0; at < width; at += table_lanes) {
      std::array<Floats, tile> x;
      std::array<Floats, tile> y;
#pragma GCC unroll 4
      for (Index i = 0; i < tile; ++i) {
        Row::of(a + i * width).load(at, x[i]);
        Row::of(b + i * width).load(at, y[i]);
      }
#pragma GCC unroll 16
      for (Index i = 0; i < tile * tile; ++i) sums[i] += x[i / tile] * y[i % tile];
    }
#pragma GCC unroll 16
    for (Index i = 0; i < tile * tile; ++i) out[i / tile * out_stride + first + i % tile] += total(sums[i]);
  }
}

void scale_row(Row from, float factor, Index width, Row to) {
  sum_rows(std::array{WeightedRow{from, factor}}, width, to);
}

/// fp32 rows for one thread, aligned for the widest loads.
class Scratch {
 public:
  Scratch(Index rows, Index width)
      : values_(at::zeros({rows, width})), data_(values_.data_ptr<float>()), width_(width) {}
  float* operator[](Index row) const { return data_ + row * width_; }

 private:
  Tensor values_;
  float* data_;
  Index width_;
};

Index most_rows(const auto& items) {
  Index rows = 0;
  for (const auto& item : items) rows = std::max(rows, item.rows);
  return rows;
}

}  // namespace

void mix_and_normalize(const Tensor& table, const std::vector<Sum>& sums, const Tensor& base, double epsilon,
                       const Tensor& out, const Tensor& scales) {
  if (sums.empty()) return;
  const Index width = table.size(2);
  const Rows from(table);
  const Rows to(out);
  const Rows bases(base.defined() ? base : table);
  auto factors = scales.accessor<float, 2>();
  // With all gates on, every destination of a layer has the same input.
  std::vector<bool> repeats(sums.size());
  for (std::size_t i = 1; i < sums.size(); ++i) {
    repeats[i] = sums[i].rows <= sums[i - 1].rows && sums[i].terms == sums[i - 1].terms;
  }
#pragma omp parallel
  {
    const Scratch scratch(1, width);
    const Row x = Row::of(scratch[0]);
    std::vector<WeightedRow> terms;
    float factor = 0;
#pragma omp for schedule(dynamic, 4)
    for (Index row = 0; row < most_rows(sums); ++row) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        if (row >= sums[i].rows) continue;
        if (!repeats[i]) {
          terms.clear();
          if (base.defined()) terms.push_back({bases(0, row), 1});
          for (const Term& term : sums[i].terms) terms.push_back({from(term.entry, row), term.weight});
          sum_rows(terms, width, x);
          factor = static_cast<float>(1 / std::sqrt(dot(x, x, width) / width + epsilon));
        }
        scale_row(x, factor, width, to(sums[i].entry, row));
        factors[sums[i].entry][row] = factor;
      }
    }
  }
}

void mix(const Tensor& table, std::span<const Index> table_rows, const std::vector<Sum>& sums, const Tensor& out) {
  const Index width = table.size(2);
  const Rows from(table);
  const Rows to(out);
#pragma omp parallel
  {
    std::vector<WeightedRow> terms;
#pragma omp for schedule(dynamic, 4)
    for (Index row = 0; row < most_rows(sums); ++row) {
      for (const Sum& sum : sums) {
        if (row >= sum.rows) continue;
        terms.clear();
        for (const Term& term : sum.terms) {
          if (row < table_rows[term.entry]) terms.push_back({from(term.entry, row), term.weight});
        }
        sum_rows(terms, width, to(sum.entry, row));
      }
    }
  }
}

void normalize_backward(const Tensor& d_normalized, const Tensor& scales, const Tensor& normalized) {
  const Index width = normalized.size(1);
  const Rows gradients(d_normalized);
  const Rows values(normalized);
  const auto* factors = scales.data_ptr<float>();
  for (Index row = 0; row < normalized.size(0); ++row) {
    const float along = dot(gradients(0, row), values(0, row), width) / width;
    sum_rows(
        std::array{WeightedRow{gradients(0, row), factors[row]}, WeightedRow{values(0, row), -factors[row] * along}},
        width, values(0, row));
  }
}

std::vector<float> edge_products(const Tensor& sources, const Tensor& destinations, const std::vector<Reader>& readers,
                                 Index edges) {
  const Index width = sources.size(2);
  const Index stride = tile * ceil_div(sources.size(0), tile);
  const Index count = std::ssize(readers);
  const Rows source_rows(sources);
  const Rows destination_rows(destinations);
  // [threads, readers, sources]. Rows are dealt to the threads in a fixed way, so the sums repeat.
  const Tensor products = at::zeros({omp_get_max_threads(), count + tile, stride});
#pragma omp parallel
  {
    auto* const mine = products[omp_get_thread_num()].data_ptr<float>();
    const Scratch left(tile, width);
    const Scratch right(stride, width);
#pragma omp for schedule(static, 1)
    for (Index row = 0; row < most_rows(readers); ++row) {
      Index loaded = 0;
      for (Index first = 0; first < count; first += tile) {
        Index needed = 0;
        for (Index i = 0; i < tile; ++i) {
          if (first + i < count && row < readers[first + i].rows) {
            scale_row(destination_rows(readers[first + i].entry, row), 1, width, Row::of(left[i]));
            needed = std::max(needed, readers[first + i].edges.size());
          } else {
            std::fill_n(left[i], width, 0);
          }
        }
        for (; loaded < needed; ++loaded) scale_row(source_rows(loaded, row), 1, width, Row::of(right[loaded]));
        add_products(left[0], right[0], needed, width, mine + first * stride, stride);
      }
    }
  }
  const Tensor summed = products.sum(0);
  std::vector<float> gradient(edges);
  for (Index i = 0; i < count; ++i) {
    std::copy_n(summed.data_ptr<float>() + i * stride, readers[i].edges.size(), &gradient[readers[i].edges.begin]);
  }
  return gradient;
}

}  // namespace mechgraph
