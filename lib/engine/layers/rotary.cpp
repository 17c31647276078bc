#include "engine/layers/rotary.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/addcmul.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/mul.h>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// `x` is [tokens, heads, d_head], and `cos` and `sin` are contiguous.
void turn_on_cpu(const Tensor& x, const Tensor& cos, const Tensor& sin, float direction) {
  const Index half = cos.size(2);
  const Index heads = x.size(1);
  const Index token_stride = x.stride(0);
  const Index head_stride = x.stride(1);
  auto* const values = x.data_ptr<float>();
  const auto* const cosines = cos.data_ptr<float>();
  const auto* const sines = sin.data_ptr<float>();
  at::parallel_for(0, x.size(0), ceil_div(Index{8192}, heads * half), [=](Index begin, Index end) {
    vectorized([=](auto /*lanes*/) {
      for (Index token = begin; token < end; ++token) {
        for (Index head = 0; head < heads; ++head) {
          float* const own = values + token * token_stride + head * head_stride;
#pragma omp simd
          for (Index i = 0; i < half; ++i) {
            const float first = own[i];
            const float second = own[half + i];
            const float sine = direction * sines[token * half + i];
            own[i] = first * cosines[token * half + i] - second * sine;
            own[half + i] = second * cosines[token * half + i] + first * sine;
          }
        }
      }
    });
  });
}

}  // namespace

Rotary::Rotary(const RotarySpec& spec, const Tensor& positions, const Device& device)
    : has_own_kernel_(positions.is_cpu() && device.precision != Precision::fp32) {
  if (spec.frequencies.empty()) return;
  const Tensor angles = positions.view({-1, 1, 1}).mul(to_tensor(spec.frequencies, device));
  cos_ = angles.cos().mul_(spec.gain);
  sin_ = angles.sin().mul_(spec.gain);
}

Tensor Rotary::rotated(const Tensor& x) const {
  if (!cos_.defined()) return x;
  const auto [first, second, cos, sin] = parts_of(x);
  return at::cat(
      {first.mul(cos).addcmul(second, sin, -1), second.mul(cos).addcmul(first, sin), x.slice(-1, 2 * cos.size(2))}, -1);
}

std::array<Tensor, 4> Rotary::parts_of(const Tensor& x) const {
  const Index half = cos_.size(2);
  return {x.narrow(-1, 0, half), x.narrow(-1, half, half), cos_.narrow(0, 0, x.size(-3)),
          sin_.narrow(0, 0, x.size(-3))};
}

void Rotary::turn(const Tensor& x, float direction) const {
  if (!cos_.defined()) return;
  if (has_own_kernel_ && x.stride(-1) == 1) {
    for (const Tensor& each : x.dim() == 3 ? std::vector{x} : x.unbind()) turn_on_cpu(each, cos_, sin_, direction);
    return;
  }
  auto [first, second, cos, sin] = parts_of(x);
  if (x.scalar_type() == at::kFloat) {
    const Tensor kept = first.mul(cos).addcmul_(second, sin, -direction);
    second.mul_(cos).addcmul_(first, sin, direction);
    first.copy_(kept);
    return;
  }
  // In bf16 the temporary is as narrow, and the copy is saved.
  Tensor kept = first.new_empty(first.sizes());
  at::mul_out(kept, first, sin);
  first.mul_(cos).addcmul_(second, sin, -direction);
  at::addcmul_out(second, direction > 0 ? kept : kept.neg_(), second, cos);
}

}  // namespace mechgraph
