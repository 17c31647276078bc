#include "engine/layers/norm.hpp"

#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

namespace mechgraph {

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
    : epsilon_(architecture.norm_epsilon), is_rms_(architecture.rms_norm) {
  if (weights.weight.defined())
    weights_ = {weights.weight.to(torch_device(device)), weights.bias.to(torch_device(device))};
}

Tensor Norm::operator()(const Tensor& x, Record* record) const {
  if (!exists()) return x;
  if (record != nullptr) return weights_.bias.addcmul(normalized(x, record), weights_.weight);
  if (is_rms_) return rms_normalized(x, epsilon_).mul_(weights_.weight);
  return at::layer_norm(x, {x.size(-1)}, weights_.weight, weights_.bias, epsilon_);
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
