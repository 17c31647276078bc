#include "engine/compute/row_updates.hpp"

#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/linalg_vecdot.h>

#include <cmath>

#include "base/simd.hpp"
#include "engine/compute/code_matrix.hpp"

namespace mechgraph {
namespace {

constexpr double first_decay = 0.9;
constexpr double second_decay = 0.999;
constexpr double adam_epsilon = 1e-10;

struct AdamRow {
  float* weights;
  const float* gradient;
  float *first_moment, *second_moment;
  Index size;
};

/// Both factors have Adam's corrections for the first steps in them.
void adam_step_of_row(AdamRow row, float rate, float root_factor, bool is_unit) {
  vectorized([=](auto /*lanes*/) {
    const float along = is_unit ? simd_dot(row.gradient, row.weights, row.size) : 0;
#pragma omp simd
    for (Index i = 0; i < row.size; ++i) {
      const float slope = row.gradient[i] - along * row.weights[i];
      const float first = row.first_moment[i] + float{1 - first_decay} * (slope - row.first_moment[i]);
      const float second = row.second_moment[i] + float{1 - second_decay} * (slope * slope - row.second_moment[i]);
      row.first_moment[i] = first;
      row.second_moment[i] = second;
      row.weights[i] -= rate * first / (std::sqrt(second) * root_factor + float{adam_epsilon});
    }
    if (!is_unit) return;
    const float scale = 1 / std::sqrt(simd_dot(row.weights, row.weights, row.size));
#pragma omp simd
    for (Index i = 0; i < row.size; ++i) row.weights[i] *= scale;
  });
}

}  // namespace

void sum_rows_into(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights,
                   const Tensor& out) {
  if (!out.is_cpu()) {
    out.copy_(sum_rows(rows, indices, offsets, weights));
    return;
  }
  const Index width = out.size(1);
  const auto* const source = rows.data_ptr<float>();
  const auto* const chosen = indices.data_ptr<Index>();
  const auto* const starts = offsets.data_ptr<Index>();
  const auto* const factors = weights.data_ptr<float>();
  auto* const sums = out.data_ptr<float>();
#pragma omp parallel for schedule(dynamic, 256)
  for (Index row = 0; row < out.size(0); ++row) {
    vectorized([=, sum = sums + row * width](auto /*lanes*/) {
      std::fill_n(sum, width, 0.0F);
      for (Index j = starts[row]; j < starts[row + 1]; ++j) {
        const float factor = factors[j];
        const float* const term = source + chosen[j] * width;
#pragma omp simd
        for (Index i = 0; i < width; ++i) sum[i] += factor * term[i];
      }
    });
  }
}

void adam_step(const AdamArrays& arrays, const Tensor& steps, double rate, bool keeps_unit_rows) {
  const Tensor& weights = arrays.weights;
  if (!weights.is_cpu()) {
    if (keeps_unit_rows)
      arrays.gradient.addcmul_(at::linalg_vecdot(arrays.gradient, weights).unsqueeze(1), weights, -1);
    at::_fused_adam_(weights, arrays.gradient, arrays.first_moment, arrays.second_moment, {}, steps, rate, first_decay,
                     second_decay,
                     /*weight_decay=*/0, adam_epsilon, /*amsgrad=*/false, /*maximize=*/false);
    if (keeps_unit_rows) weights.div_(weights.norm(2, 1, /*keepdim=*/true));
    return;
  }
  const auto count = steps.item<double>();
  const auto corrected_rate = static_cast<float>(rate / (1 - std::pow(first_decay, count)));
  const auto root_factor = static_cast<float>(1 / std::sqrt(1 - std::pow(second_decay, count)));
  const AdamRow all{weights.data_ptr<float>(), arrays.gradient.data_ptr<float>(), arrays.first_moment.data_ptr<float>(),
                    arrays.second_moment.data_ptr<float>(), weights.size(1)};
#pragma omp parallel for schedule(dynamic, 256)
  for (Index row = 0; row < weights.size(0); ++row) {
    const Index at = row * all.size;
    adam_step_of_row({all.weights + at, all.gradient + at, all.first_moment + at, all.second_moment + at, all.size},
                     corrected_rate, root_factor, keeps_unit_rows);
  }
}

}  // namespace mechgraph
