#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <span>
#include <vector>

#include "base/random.hpp"
#include "engine/compute/device.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

using at::Tensor;

/// A linear layer's weight [in, out] and bias [out], or a norm's gain and bias. A model without a bias gets zeros.
struct Affine {
  Tensor weight;
  Tensor bias;
};

at::Device torch_device(const Device& device);
/// What the linear layers take as input.
at::ScalarType operand_type(const Device& device);
/// Whether norms and attention take bf16 too, as they do for the model's authors. That halves what a GPU moves. A model
/// that was not made for it may not bear it: Pythia's stream is then 52% off.
bool runs_as_stored(const Architecture& model, const Device& device);

/// For small tensors within a batch: the host does not wait for the device.
Tensor to_device(const Tensor& tensor, const Device& device);
/// One-dimensional copies, made in the same way.
Tensor to_tensor(const std::vector<Index>& values, const Device& device);
Tensor to_tensor(const std::vector<float>& values, const Device& device);

/// The elements of a contiguous tensor on the CPU.
template <typename T>
std::span<T> elements(const Tensor& tensor) {
  return {tensor.data_ptr<T>(), static_cast<std::size_t>(tensor.numel())};
}

/// A flattened copy.
template <typename T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor host = tensor.to(at::kCPU, c10::CppTypeToScalarType<T>()).contiguous();
  return {host.data_ptr<T>(), host.data_ptr<T>() + host.numel()};
}

/// Tensors on their way to the CPU, flattened, in one copy. The host can go on until it needs them.
class HostCopy {
 public:
  /// Those with the widest elements must come first.
  explicit HostCopy(at::TensorList tensors);

  const std::vector<Tensor>& wait() const;

 private:
  std::vector<Tensor> parts_;
  /// Null for tensors that were on the CPU.
  std::shared_ptr<c10::Event> arrival_;
};

/// sums[rows[i]] += terms[i], where a row may come several times, in an order that is the same in every run.
Tensor add_to_rows(Tensor sums, const Tensor& rows, const Tensor& terms);

/// Standard normal entries, fp32 on the CPU.
Tensor normal_tensor(const Shape& shape, Random random);

/// Advice for a large array that has not been touched yet. It saves page faults and misses of the TLB.
void prefer_huge_pages(void* data, std::size_t bytes);

/// Memory that is reused from batch to batch, and only ever grows.
class Buffer {
 public:
  Buffer(const Device& device, at::ScalarType type);

  /// Contiguous and uninitialised. It shares its memory with the views given out before.
  Tensor view(at::IntArrayRef shape);

 private:
  Tensor storage_;
};

}  // namespace mechgraph
