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

/// y = a b + bias, summed in fp32. y is contiguous. The bias has y's type, and may be undefined.
void torch_multiply(const Tensor& a, const Tensor& b, const Tensor& bias, Tensor y) {
  const at::ScalarType type = y.scalar_type();
  // Only a GPU multiplies bf16 into fp32. Widening first gives the same sums.
  if (a.scalar_type() != type && !a.is_cpu()) {
    at::mm_out(y, a, b, type);
    if (bias.defined()) y.add_(bias);
  } else if (bias.defined()) {
    at::addmm_out(y, bias, a.to(type), b.to(type));
  } else {
    at::mm_out(y, a.to(type), b.to(type));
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
    // Adding a bias of zeros would take a pass over the result. Only the host can tell without waiting.
    const bool has_bias = weights.bias.defined() && (!weights.bias.is_cpu() || weights.bias.any().item<bool>());
    return [weight = placed(weights.weight), bias = has_bias ? weights.bias.to(torch_device(device_)) : Tensor()](
               const Tensor& x, const Tensor& y, Epilogue epilogue) {
      const bool reads_output = epilogue == Epilogue::add_to_output || epilogue == Epilogue::multiply_output;
      // A bias in bf16 would shift every token alike, so a product that has one is finished in fp32.
      const at::ScalarType type = bias.defined() || y.is_cpu() ? at::kFloat : y.scalar_type();
      Tensor product = reads_output || !y.is_contiguous() || y.scalar_type() != type ? y.new_empty(y.sizes(), type) : y;
      torch_multiply(x, weight, bias, product);
      if (epilogue == Epilogue::gelu_tanh) at::gelu_(product, "tanh");
      if (epilogue == Epilogue::gelu_erf) at::gelu_(product, "none");
      if (epilogue == Epilogue::silu) at::silu_(product);
      if (epilogue == Epilogue::add_to_output) y.add_(product);
      if (epilogue == Epilogue::multiply_output) y.mul_(product);
      if (!reads_output && !product.is_same(y)) y.copy_(product);
    };
  }

  FusedAttention attention(const AttentionShape& shape, const std::vector<Index>& offsets) const override {
    return torch_attention(shape, offsets, device_);
  }

  bool attends_in_bf16(const AttentionShape& shape) const override {
    return traits().is_accelerator && !shape.cap && shape.d_head % 8 == 0 && shape.d_head <= 256;
  }

  Tensor delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states) const override {
    return torch_delta_rule(inputs, offsets, states);
  }

  CodeMatrix sparsify(const Tensor& preactivations, const Sparsity& sparsity) const override {
    return torch_sparsify(preactivations, sparsity);
  }

  Encoder encoder(const Affine& weights, const Sparsity& sparsity, Batches /*batches*/) const override {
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
