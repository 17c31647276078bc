#include "engine/compute/tensors.hpp"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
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

bool runs_as_stored(const Architecture& model, const Device& device) {
  return model.is_stored_in_bf16 && device.precision == Precision::bf16 && device.traits().is_accelerator;
}

Tensor to_device(const Tensor& tensor, const Device& device) {
  const at::Device place = torch_device(device);
  if (place.is_cpu() || !tensor.is_cpu()) return tensor.to(place);
  // libtorch keeps pinned memory until the copy from it is done.
  const Tensor pinned = at::empty(tensor.sizes(), tensor.options().pinned_memory(true)).copy_(tensor);
  return pinned.to(place, /*non_blocking=*/true);
}

Tensor to_tensor(const std::vector<Index>& values, const Device& device) {
  return to_device(at::tensor(at::ArrayRef(values), at::kLong), device);
}

Tensor to_tensor(const std::vector<float>& values, const Device& device) {
  return to_device(at::tensor(at::ArrayRef(values), at::kFloat), device);
}

HostCopy::HostCopy(at::TensorList tensors) {
  Shape sizes;
  for (const Tensor& tensor : tensors) {
    parts_.push_back(tensor.contiguous().as_strided({tensor.numel()}, {1}).view(at::kByte));
    sizes.push_back(parts_.back().numel());
  }
  Tensor bytes = at::cat(parts_);
  if (!bytes.is_cpu()) {
    arrival_ = std::make_shared<c10::Event>(bytes.device().type());
    const c10::Stream stream = at::accelerator::getCurrentStream(bytes.device().index());
    bytes = at::empty(bytes.sizes(), at::dtype(at::kByte).pinned_memory(true)).copy_(bytes, /*non_blocking=*/true);
    arrival_->record(stream);
  }
  parts_ = bytes.split_with_sizes(sizes);
  for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i] = parts_[i].view(tensors[i].scalar_type());
}

const std::vector<Tensor>& HostCopy::wait() const {
  if (arrival_) arrival_->synchronize();
  return parts_;
}

Tensor add_to_rows(Tensor sums, const Tensor& rows, const Tensor& terms) {
  // A GPU's index_add_ adds in the order in which its threads come, and so does a CPU's index_put_.
  if (sums.is_cpu()) return sums.index_add_(0, rows, terms);
  return sums.index_put_(c10::List<std::optional<Tensor>>({rows}), terms, /*accumulate=*/true);
}

Tensor normal_tensor(const Shape& shape, Random random) {
  Tensor tensor = at::empty(shape, at::kFloat);
  const std::span<float> values = elements<float>(tensor);
  at::parallel_for(0, std::ssize(values), 1 << 14, [&](Index begin, Index end) {
    Random own = random.after_normals(begin);
    for (Index i = begin; i < end; ++i) values[i] = static_cast<float>(own.normal());
  });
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
