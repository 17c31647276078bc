#include "engine/edges/table.hpp"

#include <array>
#include <cmath>
#include <map>

#include "engine/edges/table_rows.hpp"

namespace mechgraph {
namespace {

/// Up to `table_tile` sums, over the entries that any of them has. For sparse gates that costs no more than taking them
/// one by one, since the loads are the limit, and for dense ones it is a matrix product.
struct Tile {
  struct Column {
    Index entry;
    /// From this row on, the entry counts as 0.
    Index rows;
    std::array<float, table_tile> weights;

    bool operator==(const Column&) const = default;
  };

  std::span<const Sum> sums;
  Index rows;
  std::vector<Column> columns;
  /// With all gates on, every destination of a layer has the same input.
  bool repeats_previous;
  /// Its place among the tiles that read the same rows.
  Index number;
};

std::vector<Tile> cut_into_tiles(std::span<const Sum> sums, std::span<const Index> table_rows) {
  std::vector<Tile> tiles;
  for (Index first = 0; first < std::ssize(sums); first += table_tile) {
    Tile tile{sums.subspan(first, std::min(table_tile, std::ssize(sums) - first))};
    tile.rows = most_rows(tile.sums);
    tile.number = first / table_tile;
    std::map<Index, std::array<float, table_tile>> weights;
    for (std::size_t i = 0; i < tile.sums.size(); ++i) {
      for (const Term& term : tile.sums[i].terms) weights[term.entry][i] = term.weight;
    }
    for (const auto& [entry, each] : weights) {
      tile.columns.push_back({entry, table_rows[entry], each});
    }
    tile.repeats_previous = !tiles.empty() && tiles.back().rows == tile.rows && tiles.back().columns == tile.columns &&
                            tiles.back().sums.size() >= tile.sums.size();
    tiles.push_back(std::move(tile));
  }
  return tiles;
}

/// Elements [at, at + Vectors x lanes) of a tile's first `Sums` sums, held in registers while the entries go by.
template <Index Lanes, Index Sums, Index Vectors, bool IsBf16>
[[gnu::always_inline]] inline void sum_elements(const Tile& tile, const TableRows& table, Index row, Index at,
                                                const ScratchRows& out) {
  constexpr Index element_bytes = IsBf16 ? 2 : 4;
  constexpr Index bytes = Vectors * Lanes * element_bytes;
  std::array<Floats<Lanes>, Sums * Vectors> sums{};
  // The tiles each fetch a share of the next row, so that memory is busy while they compute.
  const Index ahead = table.row_bytes() + tile.number * 64 % bytes;
  for (const Tile::Column& column : tile.columns) {
    if (row >= column.rows) continue;
    const TableRow from{table(column.entry, row).data + at * element_bytes, IsBf16};
    __builtin_prefetch(from.data + ahead, 0, 1);
    // There are more streams than the hardware follows.
#pragma GCC unroll 4
    for (Index line = 0; line < bytes; line += 64) __builtin_prefetch(from.data + 2 * bytes + line, 0, 2);
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) {
      Floats<Lanes> values;
      from.load(v * Lanes, values);
#pragma GCC unroll 4
      for (Index i = 0; i < Sums; ++i) sums[i * Vectors + v] += column.weights[i] * values;
    }
  }
#pragma GCC unroll 16
  for (Index i = 0; i < Sums * Vectors; ++i) TableRow::of(out[i / Vectors]).store(at + i % Vectors * Lanes, sums[i]);
}

template <Index Lanes, bool IsBf16>
[[gnu::always_inline]] inline void sum_all_elements(const Tile& tile, const TableRows& table, Index row, Index width,
                                                    const ScratchRows& out) {
  // The sums and the values must fit the registers, of which AVX-512 has 32 and the others 16.
  constexpr Index wide = Lanes == 16 ? 4 : 3;
  Index at = 0;
  for (; at + wide * Lanes <= width; at += wide * Lanes) {
    if (tile.sums.size() == 1) {  // as for an MLP
      sum_elements<Lanes, 1, wide, IsBf16>(tile, table, row, at, out);
    } else {
      sum_elements<Lanes, table_tile, wide, IsBf16>(tile, table, row, at, out);
    }
  }
  for (; at < width; at += Lanes) sum_elements<Lanes, table_tile, 1, IsBf16>(tile, table, row, at, out);
}

void sum_tile(const Tile& tile, const TableRows& table, Index row, Index width, const ScratchRows& out) {
  vectorized([=, &tile, &table, &out](auto lanes) {
    if (table(0, 0).is_bf16) {
      sum_all_elements<lanes, true>(tile, table, row, width, out);
    } else {
      sum_all_elements<lanes, false>(tile, table, row, width, out);
    }
  });
}

float dot(TableRow a, TableRow b, Index width) {
  return vectorized([=](auto lanes) {
    Floats<lanes> sum{};
    for (Index at = 0; at < width; at += lanes) {
      Floats<lanes> x;
      Floats<lanes> y;
      a.load(at, x);
      b.load(at, y);
      sum += x * y;
    }
    return total(sum);
  });
}

void scale_row(TableRow from, float factor, Index width, TableRow to) {
  vectorized([=](auto lanes) {
    for (Index at = 0; at < width; at += lanes) {
      Floats<lanes> values;
      from.load(at, values);
      to.store(at, factor * values);
    }
  });
}

/// y = a x + b y
void combine(float a, TableRow x, float b, TableRow y, Index width) {
  vectorized([=](auto lanes) {
    for (Index at = 0; at < width; at += lanes) {
      Floats<lanes> first;
      Floats<lanes> second;
      x.load(at, first);
      y.load(at, second);
      y.store(at, a * first + b * second);
    }
  });
}

/// Computes each row of each sum in fp32, adds that row of `base` if it is defined, and hands it to
/// finish(entry, row, values), which must not change it.
template <typename Finish>
void for_each_sum(const Tensor& table, std::span<const Index> table_rows, const std::vector<Sum>& sums,
                  const Tensor& base, const Finish& finish) {
  if (sums.empty()) return;
  const Index width = table.size(2);
  const TableRows from(table);
  const TableRows bases(base.defined() ? base : table);
  const std::vector<Tile> tiles = cut_into_tiles(sums, table_rows);
  const auto compute = [&](const Tile& tile, Index row, const ScratchRows& values) {
    if (!tile.repeats_previous) sum_tile(tile, from, row, width, values);
    for (Index i = 0; i < std::ssize(tile.sums); ++i) {
      if (!tile.repeats_previous && base.defined()) combine(1, bases(0, row), 1, TableRow::of(values[i]), width);
      if (row < tile.sums[i].rows) finish(tile.sums[i].entry, row, TableRow::of(values[i]));
    }
  };
#pragma omp parallel
  {
    const ScratchRows values(table_tile, width);
#pragma omp for schedule(dynamic, 12)
    for (Index row = 0; row < most_rows(sums); ++row) {
      for (const Tile& tile : tiles) {
        if (row < tile.rows) compute(tile, row, values);
      }
    }
  }
}

}  // namespace

void mix_and_normalize(const Tensor& table, std::span<const Index> table_rows, const std::vector<Sum>& sums,
                       const Tensor& base, double epsilon, const Tensor& out, const Tensor& scales) {
  const Index width = table.size(2);
  const TableRows to(out);
  auto factors = scales.accessor<float, 2>();
  for_each_sum(table, table_rows, sums, base, [&](Index entry, Index row, TableRow x) {
    factors[entry][row] = static_cast<float>(1 / std::sqrt(dot(x, x, width) / width + epsilon));
    scale_row(x, factors[entry][row], width, to(entry, row));
  });
}

void mix(const Tensor& table, std::span<const Index> table_rows, const std::vector<Sum>& sums, const Tensor& out) {
  const Index width = table.size(2);
  const TableRows to(out);
  for_each_sum(table, table_rows, sums, {},
               [&](Index entry, Index row, TableRow x) { scale_row(x, 1, width, to(entry, row)); });
}

void normalize_backward(const Tensor& d_normalized, const Tensor& scales, const Tensor& normalized) {
  const Index width = normalized.size(1);
  const TableRows gradients(d_normalized);
  const TableRows values(normalized);
  const auto* factors = scales.data_ptr<float>();
  for (Index row = 0, rows = normalized.size(0); row < rows; ++row) {
    const float along = dot(gradients(0, row), values(0, row), width) / width;
    combine(factors[row], gradients(0, row), -factors[row] * along, values(0, row), width);
  }
}

}  // namespace mechgraph
