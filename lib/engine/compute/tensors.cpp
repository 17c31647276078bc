#include "engine/compute/tensors.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <c10/util/accumulate.h>
#include <sys/mman.h>

namespace mechgraph {

at::Device torch_device(const Device& device) {
  return device.torch_name.empty() ? at::Device(at::kCPU) : at::Device(device.torch_name);
}

at::ScalarType operand_type(const Device& device) {
  return device.precision == Precision::bf16 ? at::kBFloat16 : at::kFloat;
}

Tensor to_tensor(const std::vector<Index>& values, const Device& device) {
  return at::tensor(at::ArrayRef(values), at::kLong).to(torch_device(device));
}

Tensor to_tensor(const std::vector<float>& values, const Device& device) {
  return at::tensor(at::ArrayRef(values), at::kFloat).to(torch_device(device));
}

std::vector<Tensor> copy_to_host(at::TensorList tensors) {
  std::vector<Tensor> parts;
  Shape sizes;
  for (const Tensor& tensor : tensors) {
    parts.push_back(tensor.contiguous().as_strided({tensor.numel()}, {1}).view(at::kByte));
    sizes.push_back(parts.back().numel());
  }
  parts = at::cat(parts).cpu().split_with_sizes(sizes);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = parts[i].view(tensors[i].scalar_type());
  return parts;
}

Tensor normal_tensor(const Shape& shape, Random random) {
  Tensor tensor = at::empty(shape, at::kFloat);
  for (float& value : elements<float>(tensor)) value = static_cast<float>(random.normal());
  return tensor;
}

void prefer_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, data, bytes) != nullptr)
    ::madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

Buffer::Buffer(const Device& device, at::ScalarType type)
    : storage_(at::empty({0}, at::TensorOptions(type).device(torch_device(device)))) {}

Tensor Buffer::view(at::IntArrayRef shape) {
  const Index size = c10::multiply_integers(shape);
  // Some room to spare, since batches differ a little in length. Pages that are never touched cost nothing.
  if (size > storage_.numel()) {
    storage_ = at::empty({size + size / 4}, storage_.options());
    if (storage_.is_cpu()) prefer_huge_pages(storage_.data_ptr(), storage_.nbytes());
  }
  return storage_.narrow(0, 0, size).view(shape);
}

}  // namespace mechgraph
