#include "model/rotary.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/pow.h>

namespace mechgraph {

Rotary::Rotary(const Architecture& architecture, const Tensor& positions) {
  const Index dimensions = architecture.rotary_dimensions;
  if (dimensions == 0) return;
  const Tensor exponents = at::arange(0, dimensions, 2, positions.options().dtype(at::kFloat)).div(dimensions);
  const Tensor angles = positions.view({-1, 1, 1}).mul(at::pow(architecture.rotary_base, exponents).reciprocal());
  cos_ = angles.cos();
  sin_ = angles.sin();
}

void Rotary::turn(const Tensor& x, double direction) const {
  if (!cos_.defined()) return;
  const Index half = cos_.size(2);
  const Tensor first = x.narrow(2, 0, half);
  const Tensor second = x.narrow(2, half, half);
  const Tensor old_first = first.clone();
  first.mul_(cos_).addcmul_(second, sin_, -direction);
  second.mul_(cos_).addcmul_(old_first, sin_, direction);
}

}  // namespace mechgraph
