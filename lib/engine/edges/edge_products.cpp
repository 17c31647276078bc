#ifdef __x86_64__
#include <immintrin.h>
#endif
#include <omp.h>

#include <array>

#include "engine/edges/table_rows.hpp"

namespace mechgraph {
namespace {

using TileRows = std::array<std::byte*, table_tile>;

/// `sums` is [table_tile, any number of columns].
template <typename Vector, std::size_t Count>
[[gnu::always_inline]] inline void add_totals(const std::array<Vector, Count>& sums, float* out, Index stride) {
  constexpr Index columns = Count / table_tile;
#pragma GCC unroll 16
  for (Index i = 0; i < table_tile * columns; ++i)
    out[i / columns * stride + i % columns] += sum_of_lanes<lanes_of<Vector>>(sums[i]);
}

template <Index Lanes, bool IsBf16>
[[gnu::always_inline]] inline void add_tile(const TileRows& a, const TileRows& b, Index width, float* out,
                                            Index stride) {
  // With 16 registers, half of a tile's sums fit beside the operands.
  constexpr Index columns = Lanes == 16 ? table_tile : table_tile / 2;
  for (Index first = 0; first < table_tile; first += columns) {
    std::array<Floats<Lanes>, table_tile * columns> sums{};
    for (Index at = 0; at < width; at += Lanes) {
      std::array<Floats<Lanes>, table_tile> x;
      std::array<Floats<Lanes>, columns> y;
#pragma GCC unroll 4
      for (Index i = 0; i < table_tile; ++i) TableRow{a[i], IsBf16}.load(at, x[i]);
#pragma GCC unroll 4
      for (Index i = 0; i < columns; ++i) TableRow{b[first + i], IsBf16}.load(at, y[i]);
#pragma GCC unroll 16
      for (Index i = 0; i < table_tile * columns; ++i) sums[i] += x[i / columns] * y[i % columns];
    }
    add_totals(sums, out + first, stride);
  }
}

/// out[i][j] += a[i] . b[j].
void add_products(const TileRows& a, const TileRows& b, bool is_bf16, Index width, float* out, Index stride) {
  vectorized([=, &a, &b](auto lanes) {
    if (is_bf16) {
      add_tile<lanes, true>(a, b, width, out, stride);
    } else {
      add_tile<lanes, false>(a, b, width, out, stride);
    }
  });
}

#ifdef __x86_64__
/// The products for bf16, two elements to a lane. `width` is a multiple of 32.
[[gnu::target("avx512f,avx512bf16")]] void add_products_paired(const TileRows& a, const TileRows& b, bool /*is_bf16*/,
                                                               Index width, float* out, Index stride) {
  std::array<Floats<16>, table_tile * table_tile> sums{};
  for (Index byte = 0; byte < 2 * width; byte += sizeof(Floats<16>)) {
#pragma GCC unroll 16
    for (Index i = 0; i < table_tile * table_tile; ++i) {
      sums[i] = _mm512_dpbf16_ps(sums[i], reinterpret_cast<__m512bh>(_mm512_loadu_si512(a[i / table_tile] + byte)),
                                 reinterpret_cast<__m512bh>(_mm512_loadu_si512(b[i % table_tile] + byte)));
    }
  }
  add_totals(sums, out, stride);
}
#else
constexpr auto* add_products_paired = add_products;
#endif

/// For each tile of readers, the sources that any of them wants, ascending.
std::vector<std::vector<Index>> sources_of_tiles(const std::vector<Reader>& readers) {
  std::vector<std::vector<Index>> tiles(ceil_div(std::ssize(readers), table_tile));
  for (Index i = 0; i < std::ssize(readers); ++i) {
    std::vector<Index> joined;
    std::ranges::set_union(tiles[i / table_tile], readers[i].sources, std::back_inserter(joined));
    tiles[i / table_tile] = std::move(joined);
  }
  return tiles;
}

}  // namespace

std::vector<float> edge_products(const Tensor& sources, std::span<const Index> table_rows, const Tensor& destinations,
                                 const std::vector<Reader>& readers, Index edges) {
  const Index width = sources.size(2);
  const Index stride = table_tile * ceil_div(sources.size(0), table_tile);
  const Index count = std::ssize(readers);
  const TableRows source_rows(sources);
  const TableRows destination_rows(destinations);
  const bool is_bf16 = sources.scalar_type() == at::kBFloat16;
  const auto add = is_bf16 && width % 32 == 0 && simd_has_bf16() ? add_products_paired : add_products;
  const ScratchRows zero_row(1, width);
  std::byte* const zeros = TableRow::of(zero_row[0]).data;

  const std::vector<std::vector<Index>> wanted = sources_of_tiles(readers);

  const auto add_tile_of_readers = [&](Index first, Index row, float* out) {
    const std::span<const Reader> tile = std::span(readers).subspan(first, std::min(table_tile, count - first));
    if (row >= most_rows(tile)) return;
    const std::vector<Index>& columns = wanted[first / table_tile];
    TileRows left{zeros, zeros, zeros, zeros};
    for (std::size_t i = 0; i < tile.size(); ++i) {
      if (row < tile[i].rows) left[i] = destination_rows(tile[i].entry, row).data;
    }
    for (Index column = 0; column < std::ssize(columns); column += table_tile) {
      TileRows right{zeros, zeros, zeros, zeros};
      for (Index i = 0; i < std::min(table_tile, std::ssize(columns) - column); ++i) {
        if (row < table_rows[columns[column + i]]) right[i] = source_rows(columns[column + i], row).data;
      }
      add(left, right, is_bf16, width, out + column, stride);
    }
  };
  // [threads, readers, their tile's sources]. Rows are dealt to the threads in a fixed way, so the sums repeat.
  const Tensor products = at::zeros({omp_get_max_threads(), count + table_tile, stride});
#pragma omp parallel
  {
    auto* const mine = products[omp_get_thread_num()].data_ptr<float>();
#pragma omp for schedule(static, 4)
    for (Index row = 0; row < most_rows(readers); ++row) {
      for (Index first = 0; first < count; first += table_tile) add_tile_of_readers(first, row, mine + first * stride);
    }
  }
  const Tensor summed = products.sum(0);
  std::vector<float> gradient(edges);
  for (Index i = 0; i < count; ++i) {
    const std::vector<Index>& columns = wanted[i / table_tile];
    const float* const row = summed.data_ptr<float>() + i * stride;
    for (const Index source : readers[i].sources)
      gradient[readers[i].first_edge + source] = row[std::ranges::lower_bound(columns, source) - columns.begin()];
  }
  return gradient;
}

}  // namespace mechgraph
