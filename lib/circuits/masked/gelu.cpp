#include "circuits/masked/gelu.hpp"

#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/ones_like.h>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// x (1 + tanh u) / 2 is x sigmoid(2u), so one exponential gives both value and slope.
MECHGRAPH_SIMD void tanh_gelu(float* x, float* out, Index size) {
  constexpr float linear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float cubic = 0.044715F * linear;
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    const float value = x[i];
    // The limit keeps what follows away from denormal numbers, which are slow.
    const float exponent = -value * (linear + cubic * value * value);
    const float gate = 1 / (1 + simd_exp(exponent > 30 ? 30 : exponent));
    out[i] = value * gate;
    x[i] = gate + value * gate * (1 - gate) * (linear + 3 * cubic * value * value);
  }
}

}  // namespace

void gelu_with_slope(const Tensor& x, const Tensor& out, bool tanh_form) {
  if (!tanh_form) {
    out.copy_(at::gelu(x));
    x.copy_(at::gelu_backward(at::ones_like(x), x));
    return;
  }
  const Tensor wide = out.scalar_type() == at::kFloat ? out : x.new_empty(x.sizes());
  const Index width = x.size(1);
  auto* const inputs = x.data_ptr<float>();
  auto* const outputs = wide.data_ptr<float>();
#pragma omp parallel for
  for (Index row = 0; row < x.size(0); ++row) tanh_gelu(inputs + row * width, outputs + row * width, width);
  out.copy_(wide);
}

}  // namespace mechgraph
