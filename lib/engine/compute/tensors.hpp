#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "base/random.hpp"
#include "engine/compute/device.hpp"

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

/// One-dimensional copies.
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

/// The tensors on the CPU, flattened, through one copy and so with one wait for their device. Those with the widest
/// elements must come first.
std::vector<Tensor> copy_to_host(at::TensorList tensors);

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
