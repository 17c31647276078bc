#include "engine/compute/int16_matrix.hpp"

#include <ATen/ops/empty.h>

#include "engine/compute/int16_kernel.hpp"
#include "engine/compute/share_out.hpp"

namespace mechgraph {
namespace {

/// A thread takes a group of columns, whose weights stay in its level 2 cache while the rows go by.
constexpr Index group_bytes = 200'000;
constexpr Index most_group_columns = 256;
constexpr Index most_task_rows = 64 * Int16Rows::tile_rows;

/// The part of a matrix that becomes one block of one panel.
struct MatrixPart {
  const float* values;
  Index rows, columns, row_stride, column_stride;
};

template <Index Width>
using PanelBlock = std::array<std::array<float, Width>, 2 * Int16Blocks::most_pairs>;

/// Zeros fill what the part lacks of `rows` rows.
template <Index Width>
[[gnu::always_inline]] inline void copy_part(MatrixPart part, Index rows, PanelBlock<Width>& block) {
  if (part.columns < Width || part.rows < rows) std::memset(block.data(), 0, rows * sizeof block[0]);
  for (Index row = 0; row < part.rows; ++row) {
    const float* const from = part.values + row * part.row_stride;
    if (part.column_stride == 1 && part.columns == Width) {
      __builtin_prefetch(from + 2 * Width);
      std::memcpy(block[row].data(), from, sizeof block[row]);
    } else {
      for (Index i = 0; i < part.columns; ++i) block[row][i] = from[i * part.column_stride];
    }
  }
}

void round_panel_block(MatrixPart part, Index pairs, Int16Pair* rounded, float* steps) {
  vectorized([=](auto lanes) {
    static constexpr Index width = 2 * decltype(lanes)::value;
    alignas(64) PanelBlock<width> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    copy_part<width>(part, 2 * pairs, block);
    const auto for_each_column = [](const auto& work) {
#pragma omp simd
      for (Index i = 0; i < width; ++i) work(i);
    };
    std::array<float, width> peaks{};
    std::array<float, width> factors{};
    std::array<float, width> squares{};
    peaks.fill(least_peak);
    for (Index row = 0; row < part.rows; ++row)
      for_each_column(
          [&](Index i) { peaks[i] = std::abs(block[row][i]) > peaks[i] ? std::abs(block[row][i]) : peaks[i]; });
    for_each_column([&](Index i) { factors[i] = 1 / peaks[i]; });
    for (Index row = 0; row < part.rows; ++row)
      for_each_column([&](Index i) { squares[i] += (block[row][i] * factors[i]) * (block[row][i] * factors[i]); });
    for_each_column([&](Index i) { factors[i] = 1 / (steps[i] = int16_step(peaks[i], squares[i])); });
    for (Index pair = 0; pair < pairs; ++pair) {
      for_each_column([&](Index i) {
        rounded[pair * width + i] = nearest_pair(block[pair][i] * factors[i], block[pairs + pair][i] * factors[i]);
      });
    }
  });
}

/// x sigmoid(t). The limit keeps what follows away from denormal numbers, which are slow.
[[gnu::always_inline]] inline float gated_by(float x, float t) {
  return x / (1 + simd_exp(t < -30 ? 30 : -t));
}

/// x times the normal distribution's share below x. That share is within 1e-7, by Abramowitz and Stegun's 7.1.26.
[[gnu::always_inline]] inline float erf_gelu(float x) {
  const float z = std::abs(x) * (std::numbers::sqrt2_v<float> / 2);
  const float t = 1 / (1 + 0.3275911F * z);
  const float series =
      t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
  const float tail = 0.5F * series * simd_exp(z > 6 ? -36 : -z * z);
  return x * (x > 0 ? 1 - tail : tail);
}

/// From `sums` [rows, most_group_columns] to the first `size` columns of `y`, whose rows are `stride` apart.
void store_with_epilogue(const float* sums, Index rows, Index size, Epilogue epilogue, float* y, Index stride) {
  vectorized([=](auto /*lanes*/) {
    const auto store = [=](const auto& value) {
      for (Index row = 0; row < rows; ++row) {
        float* const own = y + row * stride;
#pragma omp simd
        for (Index i = 0; i < size; ++i) own[i] = value(sums[row * most_group_columns + i], own + i);
      }
    };
    constexpr float linear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
    if (epilogue == Epilogue::none) store([](float x, const float* /*old*/) { return x; });
    if (epilogue == Epilogue::add_to_output) store([](float x, const float* old) { return x + *old; });
    if (epilogue == Epilogue::multiply_output) store([](float x, const float* old) { return x * *old; });
    if (epilogue == Epilogue::silu) store([](float x, const float* /*old*/) { return gated_by(x, x); });
    if (epilogue == Epilogue::gelu_erf) store([](float x, const float* /*old*/) { return erf_gelu(x); });
    if (epilogue == Epilogue::gelu_tanh)
      store([](float x, const float* /*old*/) { return gated_by(x, x * (linear + 0.044715F * linear * x * x)); });
  });
}

/// `sums` [rows, most_group_columns] becomes the products of a tile's first `rows` rows with `panels` panels, plus
/// `bias`.
template <Index Rows = Int16Rows::tile_rows>
void multiply_panels(Int16Operands operands, Index rows, Index panels, const float* bias, float* sums) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_panels<Rows - 1>(operands, rows, panels, bias, sums);
  }
  const auto run = [=](auto has_vnni) {
    vectorized([=](auto lanes) {
      Int16Operands from = operands;
      for (Index panel = 0; panel < panels; ++panel) {
        multiply_int16_tile<lanes, Rows, most_group_columns>(from, bias + 2 * lanes * panel, sums + 2 * lanes * panel,
                                                             std::bool_constant<has_vnni && (lanes > 4)>());
        from.weights += 2 * lanes * from.blocks.count * from.blocks.pairs;
        from.weight_steps += 2 * lanes * from.blocks.count;
      }
    });
  };
  simd_has_vnni() ? run(std::true_type()) : run(std::false_type());
}

}  // namespace

Int16Matrix::Int16Matrix(const Tensor& matrix) : blocks_(matrix.size(0)) {
  const Index width = 2 * simd_lanes();
  const Index panels = ceil_div(matrix.size(1), width);
  pairs_ = at::empty({panels, blocks_.count, blocks_.pairs, width}, at::kInt);
  steps_ = at::empty({panels, blocks_.count, width}, at::kFloat);
  prefer_huge_pages(pairs_.data_ptr(), pairs_.nbytes());
  const MatrixPart all{matrix.data_ptr<float>(), matrix.size(0), matrix.size(1), matrix.stride(0), matrix.stride(1)};
  auto* const pairs = static_cast<Int16Pair*>(pairs_.data_ptr());
  auto* const steps = steps_.data_ptr<float>();
  // The panels go by in the order in which the matrix lies in memory.
  const bool is_by_rows = all.column_stride == 1;
  at::parallel_for(0, panels * blocks_.count, 16, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index panel = is_by_rows ? task % panels : task / blocks_.count;
      const Index block = is_by_rows ? task / panels : task % blocks_.count;
      const Index first = std::min(2 * blocks_.pairs * block, all.rows);
      const Index place = (panel * blocks_.count + block) * width;
      round_panel_block({all.values + first * all.row_stride + panel * width * all.column_stride,
                         std::min(2 * blocks_.pairs, all.rows - first), std::min(width, all.columns - panel * width),
                         all.row_stride, all.column_stride},
                        blocks_.pairs, pairs + place * blocks_.pairs, steps + place);
    }
  });
}

void Int16Matrix::multiply(const Int16Rows& x, const Tensor& bias, const Tensor& y, Epilogue epilogue,
                           Index first_column) const {
  const Index width = pairs_.size(3);
  const Index columns = y.size(1);
  const Index most_panels = std::clamp(group_bytes / (pairs_.stride(0) * 4), Index{1}, most_group_columns / width);
  const Index all_panels = ceil_div(columns, width);
  const Index groups = ceil_div(all_panels, most_panels);
  const Index chunks = ceil_div(x.rows(), most_task_rows);
  const Index tiles = ceil_div(x.rows(), Int16Rows::tile_rows);
  const auto* const pairs =
      static_cast<const Int16Pair*>(pairs_.data_ptr()) + first_column * blocks_.count * blocks_.pairs;
  const auto* const steps = steps_.data_ptr<float>() + first_column * blocks_.count;
  const float* const biases = bias.defined() ? bias.data_ptr<float>() + first_column : nullptr;
  auto* const results = y.data_ptr<float>();
  const Index stride = y.stride(0);
  share_out(chunks * groups, [&](Index task) {
    const Index chunk = task / groups;
    const Index panel = all_panels * (task % groups) / groups;
    const Index panels = all_panels * (task % groups + 1) / groups - panel;
    const Index first = panel * width;
    const Index size = std::min(panels * width, columns - first);
    alignas(64) std::array<float, most_group_columns> start{};
    if (biases != nullptr) std::copy_n(biases + first, size, start.begin());
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
    alignas(64) std::array<float, Int16Rows::tile_rows * most_group_columns> sums;
    for (Index tile = tiles * chunk / chunks; tile < tiles * (chunk + 1) / chunks; ++tile) {
      const Index row = tile * Int16Rows::tile_rows;
      const Index rows = std::min(Int16Rows::tile_rows, x.rows() - row);
      for (Index i = 0; i < rows; ++i) {
        for (Index at = 0; at < size; at += max_lanes) __builtin_prefetch(results + (row + i) * stride + first + at, 1);
      }
      multiply_panels({blocks_, x.pairs_from(row), x.steps_from(row), pairs + first * blocks_.count * blocks_.pairs,
                       steps + first * blocks_.count},
                      rows, panels, start.data(), sums.data());
      store_with_epilogue(sums.data(), rows, size, epilogue, results + row * stride + first, stride);
    }
  });
}

}  // namespace mechgraph
