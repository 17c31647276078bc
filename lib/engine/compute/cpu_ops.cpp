#include <map>

#include "engine/compute/cpu_attention.hpp"
#include "engine/compute/delta_rule.hpp"
#include "engine/compute/int16_matrix.hpp"
#include "engine/compute/share_out.hpp"
#include "engine/compute/sparsify.hpp"
#include "engine/compute/tiled_encoder.hpp"
#include "engine/compute/torch_encoder.hpp"

namespace mechgraph {
namespace {

/// oneDNN gives each thread an equal share, and all wait for the slowest. So where there are enough rows, the threads
/// take chunks of them as they come.
void multiply_in_chunks(const PackedMatrix& packed, const Tensor& x, const Tensor& bias, const Tensor& y,
                        Epilogue epilogue) {
  constexpr Index chunk = 128;
  const Index threads = at::get_num_threads();
  if (epilogue == Epilogue::multiply_output) {
    thread_local std::map<at::ScalarType, Buffer> memory;
    const Tensor factor = memory.try_emplace(y.scalar_type(), Device(), y.scalar_type()).first->second.view(y.sizes());
    multiply_in_chunks(packed, x, bias, factor, Epilogue::none);
    y.mul_(factor);
    return;
  }
  if (threads == 1 || at::in_parallel_region() || x.size(0) < 4 * chunk * threads) {
    packed.multiply(x, bias, y, epilogue);
    return;
  }
  share_out(ceil_div(x.size(0), chunk), [&](Index i) {
    packed.multiply(x.slice(0, i * chunk, (i + 1) * chunk), bias, y.slice(0, i * chunk, (i + 1) * chunk), epilogue);
  });
}

class CpuOps : public Ops {
 public:
  explicit CpuOps(Device device)
      : device_(std::move(device)),
        native_type_(onednn_supports(operand_type(device_)) ? operand_type(device_) : at::kFloat) {}

  DeviceTraits traits() const override {
    return host_traits(device_.precision == Precision::int16 ? 2 : static_cast<Index>(at::elementSize(native_type_)));
  }

  Product linear(const Affine& weights) const override {
    const Tensor bias = weights.bias.defined() ? weights.bias.contiguous() : Tensor();
    if (device_.precision == Precision::int16)
      return [rounded = Int16Matrix(weights.weight), bias](const Tensor& x, const Tensor& y, Epilogue epilogue) {
        rounded.multiply(Int16Rows(x), bias, y, epilogue);
      };
    const PackedMatrix packed(weights.weight.to(operand_type(device_)).to(native_type_));
    if (native_type_ == operand_type(device_))
      return [packed, bias](const Tensor& x, const Tensor& y, Epilogue epilogue) {
        multiply_in_chunks(packed, x, bias, y, epilogue);
      };
    return [packed, bias](const Tensor& x, const Tensor& y, Epilogue epilogue) {
      const Tensor wide = y.to(at::kFloat);
      multiply_in_chunks(packed, x.to(at::kFloat), bias, wide, epilogue);
      if (!wide.is_same(y)) y.copy_(wide);
    };
  }

  void expect_varying_rows() const override { keep_few_onednn_kernels(); }

  FusedAttention attention(const AttentionShape& shape, const std::vector<Index>& offsets) const override {
    return cpu_attention(shape, offsets);
  }

  Tensor delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states) const override {
    return cpu_delta_rule(inputs, offsets, states);
  }

  CodeMatrix sparsify(const Tensor& preactivations, const Sparsity& sparsity) const override {
    if (sparsity.by_group) return torch_sparsify(preactivations, sparsity);
    return CodeMatrix::of(sparsify_rows(preactivations, sparsity.top_k));
  }

  Encoder encoder(const Affine& weights, const Sparsity& sparsity, Batches batches) const override {
    if (sparsity.by_group) return torch_encoder(weights, sparsity, device_);
    return [tiled = std::make_shared<const TiledEncoder>(weights, sparsity.top_k, device_.precision, batches)](
               const Tensor& inputs, std::optional<Index> /*room*/) { return CodeMatrix::of(tiled->encode(inputs)); };
  }

  Index encoder_bytes(Index d_in, Index d_sae, const Sparsity& sparsity) const override {
    const bool is_screened =
        !sparsity.by_group && ScreenedEncoder::pays(d_in, d_sae, sparsity.top_k, device_.precision);
    return d_sae * (d_in * (is_screened ? 5 : traits().weight_bytes) + 16);
  }

 private:
  Device device_;
  /// Without hardware for bf16, the rounded operands are multiplied as fp32, which gives the same sums.
  at::ScalarType native_type_;
};

}  // namespace

std::unique_ptr<const Ops> make_cpu_ops(const Device& device) {
  return std::make_unique<CpuOps>(device);
}

}  // namespace mechgraph
