#include "model/norm.hpp"

#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linalg_vecdot.h>

namespace mechgraph {

Tensor rms_normalized(const Tensor& x, double epsilon) {
  return x.mul(at::linalg_vecdot(x, x).unsqueeze(-1).div(x.size(-1)).add(epsilon).rsqrt());
}

Norm::Norm(const Affine& weights, const Architecture& architecture, const Device& device)
    : epsilon_(architecture.norm_epsilon), is_rms_(architecture.rms_norm) {
  if (weights.weight.defined())
    weights_ = {weights.weight.to(torch_device(device)), weights.bias.to(torch_device(device))};
}

Tensor Norm::operator()(const Tensor& x) const {
  if (is_rms_) return rms_normalized(x, epsilon_).mul_(weights_.weight);
  return at::layer_norm(x, {x.size(-1)}, weights_.weight, weights_.bias, epsilon_);
}

Tensor Norm::normalized(const Tensor& x) const {
  return is_rms_ ? rms_normalized(x, epsilon_) : at::layer_norm(x, {x.size(-1)}, {}, {}, epsilon_);
}

}  // namespace mechgraph
