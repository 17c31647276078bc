#include "engine/layers/rotary.hpp"

#include <ATen/ops/cat.h>

namespace mechgraph {

Rotary::Rotary(const RotarySpec& spec, const Tensor& positions) {
  if (spec.frequencies.empty()) return;
  const Tensor angles = positions.view({-1, 1, 1}).mul(to_tensor(spec.frequencies, {}).to(positions.device()));
  cos_ = angles.cos().mul_(spec.gain);
  sin_ = angles.sin().mul_(spec.gain);
}

Tensor Rotary::turned(const Tensor& x, double direction) const {
  if (!cos_.defined()) return x;
  const Index half = cos_.size(2);
  const Tensor cos = cos_.narrow(0, 0, x.size(-3));
  const Tensor sin = sin_.narrow(0, 0, x.size(-3));
  const Tensor first = x.narrow(-1, 0, half);
  const Tensor second = x.narrow(-1, half, half);
  return at::cat({first.mul(cos).addcmul(second, sin, -direction), second.mul(cos).addcmul(first, sin, direction),
                  x.slice(-1, 2 * half)},
                 -1);
}

}  // namespace mechgraph
