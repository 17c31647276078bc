#include "engine/layers/activation.hpp"

#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// x (1 + tanh u) / 2 is x sigmoid(2u), so one exponential gives both value and slope.
void tanh_gelu(float* x, float* out, Index size) {
  vectorized([=](auto /*lanes*/) {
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
  });
}

void silu(float* x, float* out, Index size) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (Index i = 0; i < size; ++i) {
      const float value = x[i];
      const float gate = 1 / (1 + simd_exp(value < -30 ? 30 : -value));
      out[i] = value * gate;
      x[i] = gate + value * gate * (1 - gate);
    }
  });
}

/// `x` holds the activation's slopes and then the second projection.
void multiply_by_up(float* x, float* out, Index size) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (Index i = 0; i < size; ++i) {
      const float up = x[size + i];
      x[size + i] = out[i];
      x[i] *= up;
      out[i] *= up;
    }
  });
}

/// Where there is no kernel of our own.
void activate_with_libtorch(const Tensor& x, const Tensor& out, const MlpSpec& spec, bool keeps_slopes) {
  const char* const approximation = spec.nonlinearity == Nonlinearity::gelu_tanh ? "tanh" : "none";
  const bool is_silu = spec.nonlinearity == Nonlinearity::silu;
  const Tensor first = x.narrow(1, 0, spec.d_mlp);
  const Tensor hidden = is_silu ? at::silu(first) : at::gelu(first, approximation);
  const Tensor factor = spec.is_gated ? x.slice(1, spec.d_mlp) : at::ones_like(first);
  out.copy_(hidden.mul(factor));
  if (!keeps_slopes) return;
  first.copy_(is_silu ? at::silu_backward(factor, first) : at::gelu_backward(factor, first, approximation));
  if (spec.is_gated) factor.copy_(hidden);
}

void activate_clamped(const Tensor& x, const Tensor& out, MlpSpec::Clamp clamp, bool keeps_slopes) {
  const std::vector<Tensor> both = x.chunk(2, 1);
  const Tensor sharpened = both[0].clamp_max(clamp.limit).mul_(clamp.sharpness);
  const Tensor hidden = at::silu(sharpened).div_(clamp.sharpness);
  const Tensor factor = both[1].clamp(-clamp.limit, clamp.limit).add_(1);
  out.copy_(hidden.mul(factor));
  if (!keeps_slopes) return;
  both[0].copy_(at::silu_backward(factor, sharpened).mul_(both[0].le(clamp.limit)));
  both[1].copy_(hidden.mul_(both[1].abs().le(clamp.limit)));
}

}  // namespace

void activate(const Tensor& x, const Tensor& out, const MlpSpec& spec, Tensor* slopes) {
  if (slopes != nullptr) *slopes = x;
  if (spec.clamp) {
    activate_clamped(x, out, *spec.clamp, slopes != nullptr);
    return;
  }
  if (!x.is_cpu() || spec.nonlinearity == Nonlinearity::gelu_erf || slopes == nullptr) {
    activate_with_libtorch(x, out, spec, slopes != nullptr);
    return;
  }
  const Tensor wide = out.scalar_type() == at::kFloat ? out : x.new_empty(out.sizes());
  const Index width = spec.d_mlp;
  auto* const inputs = x.data_ptr<float>();
  auto* const outputs = wide.data_ptr<float>();
#pragma omp parallel for
  for (Index row = 0; row < x.size(0); ++row) {
    float* const input = inputs + row * x.size(1);
    if (spec.nonlinearity == Nonlinearity::gelu_tanh) tanh_gelu(input, outputs + row * width, width);
    if (spec.nonlinearity == Nonlinearity::silu) silu(input, outputs + row * width, width);
    if (spec.is_gated) multiply_by_up(input, outputs + row * width, width);
  }
  out.copy_(wide);
}

}  // namespace mechgraph
