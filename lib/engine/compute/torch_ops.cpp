#include <ATen/ops/addmm.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/silu.h>

#include <limits>

#include "engine/compute/delta_rule.hpp"
#include "engine/compute/torch_attention.hpp"
#include "engine/compute/torch_encoder.hpp"

namespace mechgraph {
namespace {

/// y = a b + bias, where y and the bias are fp32. The bias may be undefined.
void torch_multiply(const Tensor& a, const Tensor& b, const Tensor& bias, Tensor y) {
  // Only a GPU multiplies bf16 into fp32. Widening first gives the same sums.
  if (a.scalar_type() != at::kFloat && !a.is_cpu()) {
    at::mm_out(y, a, b, at::kFloat);
    if (bias.defined()) y.add_(bias);
  } else if (bias.defined()) {
    at::addmm_out(y, bias, a.to(at::kFloat), b.to(at::kFloat));
  } else {
    at::mm_out(y, a.to(at::kFloat), b.to(at::kFloat));
  }
}

class TorchOps : public Ops {
 public:
  explicit TorchOps(Device device) : device_(std::move(device)) {}

  DeviceTraits traits() const override {
    const auto weight_bytes = static_cast<Index>(at::elementSize(operand_type(device_)));
    if (torch_device(device_).is_cpu()) return host_traits(weight_bytes);
    return {.is_accelerator = true,
            .batch_tokens = 32'768,
            .batch_shards = 16,
            .tile_bytes = Index{1} << 32,
            .table_bytes = std::numeric_limits<Index>::max(),
            .weight_bytes = weight_bytes,
            .reversible_weight_bytes = weight_bytes};
  }

  Tensor placed(const Tensor& weight) const override {
    // Converted on the host, so that the device never holds the fp32 weights beside the rounded ones.
    return weight.to(operand_type(device_)).to(torch_device(device_));
  }

  Product linear(const Affine& weights) const override {
    return [weight = placed(weights.weight),
            bias = weights.bias.defined() ? weights.bias.to(torch_device(device_)) : Tensor()](
               const Tensor& x, const Tensor& y, Epilogue epilogue) {
      const bool adds = epilogue == Epilogue::add_to_output;
      Tensor product =
          adds || !y.is_contiguous() || y.scalar_type() != at::kFloat ? y.new_empty(y.sizes(), at::kFloat) : y;
      torch_multiply(x, weight, bias, product);
      if (epilogue == Epilogue::gelu_tanh) at::gelu_(product, "tanh");
      if (epilogue == Epilogue::gelu_erf) at::gelu_(product, "none");
      if (epilogue == Epilogue::silu) at::silu_(product);
      if (adds) y.add_(product);
      if (!adds && !product.is_same(y)) y.copy_(product);
    };
  }

  void multiply(const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& y) const override {
    torch_multiply(a, b, bias, y);
  }

  FusedAttention attention(const AttentionShape& shape, const std::vector<Index>& offsets) const override {
    return torch_attention(shape, offsets, device_);
  }

  Tensor delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states) const override {
    return torch_delta_rule(inputs, offsets, states);
  }

  CodeMatrix sparsify(const Tensor& preactivations, const Sparsity& sparsity) const override {
    return torch_sparsify(preactivations, sparsity);
  }

  Encoder encoder(const Affine& weights, const Sparsity& sparsity) const override {
    return torch_encoder(weights, sparsity, device_);
  }

  Index encoder_bytes(Index d_in, Index d_sae, const Sparsity& /*sparsity*/) const override {
    return d_sae * (d_in * traits().weight_bytes + 4);
  }

 private:
  Device device_;
};

}  // namespace

DeviceTraits host_traits(Index weight_bytes) {
  // Such a batch hides the reading of the weights while its activations still fit the last cache. The tables are 700
  // rows of GPT-2 small.
  return {.is_accelerator = false,
          .batch_tokens = 2048,
          .batch_shards = 0,
          .tile_bytes = Index{1} << 28,
          .table_bytes = 1'300'000'000,
          .weight_bytes = weight_bytes,
          .reversible_weight_bytes = 2 * weight_bytes};
}

std::unique_ptr<const Ops> make_torch_ops(const Device& device) {
  return std::make_unique<TorchOps>(device);
}

}  // namespace mechgraph
