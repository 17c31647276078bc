#include "engine/compute/int16_rows.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <array>
#include <cstring>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// Rounds `size` values, which are padded to `count` pairs, and returns the step.
float round_block(const float* values, Index size, Index count, Int16Pair* pairs) {
  return vectorized([=](auto lanes) {
    alignas(64) std::array<float, 2 * Int16Blocks::most_pairs>
        padded;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (size < 2 * count) std::fill(std::copy_n(values, size, padded.begin()), padded.begin() + 2 * count, 0.0F);
    const float* const x = size < 2 * count ? padded.data() : values;
    // GCC turns a comparison of vector types into scalar code for AVX-512, so this is a plain loop.
    float peak = least_peak;
#pragma omp simd reduction(max : peak)
    for (Index i = 0; i < 2 * count; ++i) peak = std::abs(x[i]) > peak ? std::abs(x[i]) : peak;
    const float over_peak = 1 / peak;
    Floats<lanes> squares{};
    for (Index i = 0; i < count; i += lanes) {
      Floats<lanes> low;
      Floats<lanes> high;
      std::memcpy(&low, x + i, sizeof low);
      std::memcpy(&high, x + count + i, sizeof high);
      squares += (low * over_peak) * (low * over_peak) + (high * over_peak) * (high * over_peak);
    }
    const float step = int16_step(peak, sum_of_lanes<lanes>(squares));
    const float factor = 1 / step;
#pragma omp simd
    for (Index i = 0; i < count; ++i) pairs[i] = nearest_pair(x[i] * factor, x[count + i] * factor);
    return step;
  });
}

}  // namespace

Int16Rows::Int16Rows(const Tensor& x) : rows_(x.size(0)), blocks_(x.size(1)) {
  const Index places = ceil_div(rows_, tile_rows) * tile_rows * blocks_.count;
  memory_ = at::empty({places * (Int16Blocks::most_pairs + 1)}, at::kFloat);
  pairs_ = static_cast<Int16Pair*>(memory_.data_ptr());
  steps_ = memory_.data_ptr<float>() + places * Int16Blocks::most_pairs;
  const Tensor by_rows = x.stride(1) == 1 ? x : x.contiguous();
  const auto* const values = by_rows.data_ptr<float>();
  const Index stride = by_rows.stride(0);
  const Index width = x.size(1);
  at::parallel_for(0, rows_, ceil_div(Index{16'384}, width), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index block = 0; block < blocks_.count; ++block) {
        const Index place = (row / tile_rows * blocks_.count + block) * tile_rows + row % tile_rows;
        const Index first = std::min(2 * blocks_.pairs * block, width);
        steps_[place] = round_block(values + row * stride + first, std::min(2 * blocks_.pairs, width - first),
                                    blocks_.pairs, pairs_ + place * Int16Blocks::most_pairs);
      }
    }
  });
}

}  // namespace mechgraph
