#include "model/layer_norm.hpp"

#include <ATen/ops/layer_norm.h>

namespace mechgraph {

LayerNorm::LayerNorm(const Affine& weights, double epsilon, const Device& device)
    : weights_{weights.weight.to(torch_device(device)), weights.bias.to(torch_device(device))}, epsilon_(epsilon) {}

void LayerNorm::apply(const Tensor& x, const Tensor& y) const {
  y.copy_(at::layer_norm(x, {x.size(1)}, weights_.weight, weights_.bias, epsilon_));
}

}  // namespace mechgraph
