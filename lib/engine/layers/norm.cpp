#include "engine/layers/norm.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// libtorch takes four passes for this on a CPU.
Tensor cpu_rms_norm(const Tensor& x, const Tensor& gain, double epsilon) {
  const Tensor rows = x.contiguous();
  Tensor result = rows.new_empty(rows.sizes());
  const Index width = gain.numel();
  const auto* const inputs = rows.data_ptr<float>();
  const auto* const gains = gain.data_ptr<float>();
  auto* const outputs = result.data_ptr<float>();
  at::parallel_for(0, rows.numel() / width, ceil_div(Index{16'384}, width), [&](Index begin, Index end) {
    vectorized([=](auto /*lanes*/) {
      for (Index first = begin * width; first < end * width; first += width) {
        const float* const row = inputs + first;
        const auto scale = static_cast<float>(1 / std::sqrt(simd_dot(row, row, width) / width + epsilon));
#pragma omp simd
        for (Index i = 0; i < width; ++i) outputs[first + i] = row[i] * scale * gains[i];
      }
    });
  });
  return result;
}

}  // namespace

Tensor rms_scale(const Tensor& x, double epsilon) {
  return at::linalg_vecdot(x, x).unsqueeze(-1).div(x.size(-1)).add(epsilon).rsqrt();
}

Tensor rms_normalized(const Tensor& x, double epsilon) {
  return x.mul(rms_scale(x, epsilon));
}

Affine unit_gain(Index width) {
  return {at::ones({width}), at::zeros({width})};
}

Norm::Norm(const Affine& weights, const Architecture& architecture, const Device& device)
    : epsilon_(architecture.norm_epsilon),
      is_rms_(architecture.rms_norm),
      is_exact_(device.precision == Precision::fp32) {
  if (!weights.weight.defined()) return;
  weights_ = {weights.weight.contiguous().to(torch_device(device)), weights.bias.to(torch_device(device))};
  if (is_rms_ && runs_as_stored(architecture, device)) narrow_gain_ = weights_.weight.to(at::kBFloat16);
}

Tensor Norm::operator()(const Tensor& x, Record* record) const {
  if (!exists()) return x;
  if (record != nullptr) return weights_.bias.addcmul(normalized(x, record), weights_.weight);
  if (!is_rms_) return at::layer_norm(x, {x.size(-1)}, weights_.weight, weights_.bias, epsilon_);
  if (!x.is_cpu())
    return at::rms_norm(x, {x.size(-1)}, x.scalar_type() == at::kFloat ? weights_.weight : narrow_gain_, epsilon_);
  return is_exact_ ? rms_normalized(x, epsilon_).mul_(weights_.weight) : cpu_rms_norm(x, weights_.weight, epsilon_);
}

Tensor Norm::for_products(const Tensor& x, Record* record) const {
  return (*this)(record == nullptr && narrow_gain_.defined() ? x.to(at::kBFloat16) : x, record);
}

Tensor Norm::normalized(const Tensor& x, Record* record) const {
  if (record == nullptr)
    return is_rms_ ? rms_normalized(x, epsilon_) : at::layer_norm(x, {x.size(-1)}, {}, {}, epsilon_);
  const Tensor deviation = is_rms_ ? x : x.sub(x.mean(-1, /*keepdim=*/true));
  if (!record->scale.defined()) record->scale = rms_scale(deviation, epsilon_);
  return record->normalized = deviation.mul(record->scale);
}

Tensor Norm::normalized_backward(const Record& record, const Tensor& gradient, bool is_frozen) const {
  if (!exists()) return gradient;
  const Tensor result = gradient.mul(record.scale);
  if (!is_frozen) {
    const Tensor along = at::linalg_vecdot(result, record.normalized).unsqueeze(-1);
    result.addcmul_(record.normalized, along, -1.0 / gradient.size(-1));
  }
  return is_rms_ ? result : result.sub_(result.mean(-1, /*keepdim=*/true));
}

}  // namespace mechgraph
