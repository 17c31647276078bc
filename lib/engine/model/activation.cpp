#include "engine/model/activation.hpp"

#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

using Nonlinearity = Architecture::Activation;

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

const char* approximation_of(const Architecture& model) {
  return model.activation == Nonlinearity::gelu_tanh ? "tanh" : "none";
}

Tensor nonlinearity(const Tensor& x, const Architecture& model) {
  return model.activation == Nonlinearity::silu ? at::silu(x) : at::gelu(x, approximation_of(model));
}

/// Where there is no kernel of our own.
void activate_with_libtorch(const Tensor& x, const Tensor& out, const Architecture& model) {
  const Tensor first = x.narrow(1, 0, model.d_mlp);
  const Tensor hidden = nonlinearity(first, model);
  const Tensor factor = model.gated_mlp ? x.slice(1, model.d_mlp) : at::ones_like(first);
  out.copy_(hidden.mul(factor));
  first.copy_(model.activation == Nonlinearity::silu ? at::silu_backward(factor, first)
                                                     : at::gelu_backward(factor, first, approximation_of(model)));
  if (model.gated_mlp) factor.copy_(hidden);
}

}  // namespace

Tensor activated(const Tensor& x, const Architecture& model) {
  const Tensor hidden = nonlinearity(x.narrow(-1, 0, model.d_mlp), model);
  return model.gated_mlp ? hidden.mul(x.slice(-1, model.d_mlp)) : hidden;
}

void activate_with_slopes(const Tensor& x, const Tensor& out, const Architecture& model) {
  if (!x.is_cpu() || model.activation == Nonlinearity::gelu_erf) {
    activate_with_libtorch(x, out, model);
    return;
  }
  const Tensor wide = out.scalar_type() == at::kFloat ? out : x.new_empty(out.sizes());
  const Index width = model.d_mlp;
  auto* const inputs = x.data_ptr<float>();
  auto* const outputs = wide.data_ptr<float>();
#pragma omp parallel for
  for (Index row = 0; row < x.size(0); ++row) {
    float* const input = inputs + row * x.size(1);
    if (model.activation == Nonlinearity::gelu_tanh) tanh_gelu(input, outputs + row * width, width);
    if (model.activation == Nonlinearity::silu) silu(input, outputs + row * width, width);
    if (model.gated_mlp) multiply_by_up(input, outputs + row * width, width);
  }
  out.copy_(wide);
}

}  // namespace mechgraph
