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
    /// A place among the `entries` of its `Mixing`.
    Index place;
    std::array<float, table_tile> weights;

    bool operator==(const Column&) const = default;
  };

  std::span<const Sum> sums;
  Index rows;
  std::vector<Column> columns;
  /// With all gates on, every destination of a layer has the same input.
  bool repeats_previous;
};

/// Sums, cut into tiles.
struct Mixing {
  explicit Mixing(std::span<const Sum> sums) {
    for (const Sum& sum : sums) std::ranges::transform(sum.terms, std::back_inserter(entries), &Term::entry);
    std::ranges::sort(entries);
    entries.erase(std::ranges::unique(entries).begin(), entries.end());
    for (Index first = 0; first < std::ssize(sums); first += table_tile) {
      Tile tile{sums.subspan(first, std::min(table_tile, std::ssize(sums) - first))};
      tile.rows = most_rows(tile.sums);
      std::map<Index, std::array<float, table_tile>> weights;
      for (std::size_t i = 0; i < tile.sums.size(); ++i) {
        for (const Term& term : tile.sums[i].terms) weights[term.entry][i] = term.weight;
      }
      for (const auto& [entry, each] : weights)
        tile.columns.push_back({std::ranges::lower_bound(entries, entry) - entries.begin(), each});
      tile.repeats_previous = !tiles.empty() && tiles.back().rows == tile.rows &&
                              tiles.back().columns == tile.columns && tiles.back().sums.size() >= tile.sums.size();
      tiles.push_back(std::move(tile));
    }
  }

  /// Those of the table that any sum has, ascending.
  std::vector<Index> entries;
  std::vector<Tile> tiles;
};

/// One thread's work on one row. Each entry lies elsewhere in memory, and all fall into a few sets of the cache. So a
/// strip of each is first copied into `strips`, which then stays in the level 1 cache while the tiles go by.
struct RowWork {
  /// By place. An entry that counts as 0 in this row has a row of zeros.
  std::vector<std::byte*> rows;
  /// The tiles to compute, each with the place of its first sum.
  std::vector<std::pair<const Tile*, float*>> tiles;
  float* strips;
  Index width;
};

/// Elements [at, at + Vectors x lanes) of a tile's first `Sums` sums, held in registers while the entries go by.
/// `ahead` is the byte of each entry's row to fetch meanwhile, if it `Fetches`.
template <Index Lanes, Index Sums, Index Vectors, bool Fetches>
[[gnu::always_inline]] inline void sum_strip(const Tile& tile, const RowWork& work, Index ahead, float* out) {
  std::array<Floats<Lanes>, Sums * Vectors> sums{};
  for (const Tile::Column& column : tile.columns) {
    if constexpr (Fetches) __builtin_prefetch(work.rows[column.place] + ahead, 0, 2);
    std::array<Floats<Lanes>, Vectors> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) TableRow::of(work.strips).load((column.place * Vectors + v) * Lanes, values[v]);
#pragma GCC unroll 16
    for (Index i = 0; i < Sums * Vectors; ++i) sums[i] += column.weights[i / Vectors] * values[i % Vectors];
  }
#pragma GCC unroll 16
  for (Index i = 0; i < Sums * Vectors; ++i)
    TableRow::of(out).store(i / Vectors * work.width + i % Vectors * Lanes, Floats<Lanes>(sums[i]));
}

template <Index Lanes, Index Vectors, bool IsBf16>
[[gnu::always_inline]] inline void sum_strips(const RowWork& work, Index at) {
  constexpr Index element_bytes = IsBf16 ? 2 : 4;
  constexpr Index lines = ceil_div(Vectors * Lanes * element_bytes, Index{64});
  // There are more streams than the hardware follows. The tiles each fetch a line of a later strip, so that memory is
  // busy while they compute, and the lines that are left are fetched here.
  const Index ahead = (at + 4 * Vectors * Lanes) * element_bytes;
  const Index by_tiles = std::min(lines, std::ssize(work.tiles) - 1);
  float* strip = work.strips;
  for (std::byte* const row : work.rows) {
    for (Index line = by_tiles; line < lines; ++line) __builtin_prefetch(row + ahead + 64 * line, 0, 2);
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v, strip += Lanes) {
      Floats<Lanes> values;
      TableRow{row, IsBf16}.load(at + v * Lanes, values);
      TableRow::of(strip).store(0, values);
    }
  }
  for (Index number = 0; number < std::ssize(work.tiles); ++number) {
    const auto& [tile, out] = work.tiles[number];
    if (number < by_tiles) {
      sum_strip<Lanes, table_tile, Vectors, true>(*tile, work, ahead + 64 * number, out + at);
    } else if (tile->sums.size() == 1) {  // as for an MLP
      sum_strip<Lanes, 1, Vectors, false>(*tile, work, 0, out + at);
    } else {
      sum_strip<Lanes, table_tile, Vectors, false>(*tile, work, 0, out + at);
    }
  }
}

template <bool IsBf16>
void sum_row(const RowWork& work) {
  vectorized([&work](auto lanes) {
    // The sums and the values must fit the registers, of which AVX-512 has 32 and the others 16.
    constexpr Index wide = lanes == 16 ? 4 : 3;
    Index at = 0;
    for (; at + wide * lanes <= work.width; at += wide * lanes) sum_strips<lanes, wide, IsBf16>(work, at);
    for (; at < work.width; at += lanes) sum_strips<lanes, 1, IsBf16>(work, at);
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
    return sum_of_lanes<lanes>(sum);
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

/// `values` has that row of the sums of each tile that does not repeat the previous one.
template <typename Finish>
void finish_row(const Mixing& mixing, Index row, const ScratchRows& values, std::optional<TableRow> base, Index width,
                const Finish& finish) {
  Index first = -table_tile;
  for (const Tile& tile : mixing.tiles) {
    if (row >= tile.rows) continue;
    if (!tile.repeats_previous) first += table_tile;
    for (Index i = 0; i < std::ssize(tile.sums); ++i) {
      const TableRow sum = TableRow::of(values[first + i]);
      if (!tile.repeats_previous && base) combine(1, *base, 1, sum, width);
      if (row < tile.sums[i].rows) finish(tile.sums[i].entry, row, sum);
    }
  }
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
  const Mixing mixing(sums);
  const ScratchRows zeros(1, width);
#pragma omp parallel
  {
    const ScratchRows values(table_tile * std::ssize(mixing.tiles), width);
    const ScratchRows strips(1, 4 * max_lanes * std::ssize(mixing.entries));
    RowWork work{std::vector<std::byte*>(mixing.entries.size()), {}, strips[0], width};
#pragma omp for schedule(dynamic, 12)
    for (Index row = 0; row < most_rows(sums); ++row) {
      std::ranges::transform(mixing.entries, work.rows.begin(), [&](Index entry) {
        return (row < table_rows[entry] ? from(entry, row) : TableRow::of(zeros[0])).data;
      });
      work.tiles.clear();
      for (const Tile& tile : mixing.tiles) {
        if (row < tile.rows && !tile.repeats_previous)
          work.tiles.emplace_back(&tile, values[table_tile * std::ssize(work.tiles)]);
      }
      from(0, 0).is_bf16 ? sum_row<true>(work) : sum_row<false>(work);
      finish_row(mixing, row, values, base.defined() ? std::optional(bases(0, row)) : std::nullopt, width, finish);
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
