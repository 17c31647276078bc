#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include <atomic>
#include <set>

#include "stand_in/device.hpp"
#include "stand_in/stand_in.hpp"

namespace mechgraph::stand_in {
namespace {

using at::Tensor;

std::atomic<std::int64_t> copies_to_host = 0;
std::atomic<std::int64_t> counts_read = 0;

std::string& spoiled_operation() {
  static std::string name = std::getenv("STAND_IN_FAULT") == nullptr ? "" : std::getenv("STAND_IN_FAULT");
  return name;
}

/// The same memory, as a tensor of the CPU. An empty one may be resized.
Tensor seen_from_host(const Tensor& tensor) {
  if (!tensor.defined() || tensor.is_cpu()) return tensor;
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), tensor.scalar_type());
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

Tensor make_empty(at::IntArrayRef shape, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                  std::optional<at::Device> /*device*/, std::optional<bool> /*is_pinned*/,
                  std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(shape, allocator(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   type.value_or(at::kFloat), format);
}

Tensor make_strided(at::IntArrayRef shape, at::IntArrayRef strides, std::optional<at::ScalarType> type,
                    std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                    std::optional<bool> /*is_pinned*/) {
  return at::detail::empty_strided_generic(
      shape, strides, allocator(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), type.value_or(at::kFloat));
}

Tensor copy_between(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
  if (to.is_cpu()) ++copies_to_host;
  seen_from_host(to).copy_(seen_from_host(from));
  return to;
}

at::Scalar read_scalar(const Tensor& tensor) {
  ++copies_to_host;
  return seen_from_host(tensor).item();
}

/// The CPU has no kernel for this product of bf16 into fp32.
Tensor& mixed_product(const Tensor& a, const Tensor& b, at::ScalarType type, Tensor& out) {
  TORCH_CHECK(!a.is_cpu() && !b.is_cpu() && !out.is_cpu(), "mm mixes tensors of the host and of the stand-in");
  TORCH_CHECK(a.scalar_type() == b.scalar_type() && out.scalar_type() == type, "mm has operands of the wrong types");
  seen_from_host(out).copy_(seen_from_host(a).to(type).mm(seen_from_host(b).to(type)));
  return out;
}

c10::IValue host_argument(const c10::IValue& argument, const std::string& operation) {
  if (argument.isTensor()) {
    const Tensor& tensor = argument.toTensor();
    // As on a GPU, a lone number may come from the host.
    TORCH_CHECK(!tensor.defined() || !tensor.is_cpu() || tensor.dim() == 0, operation,
                " mixes tensors of the host and of the stand-in");
    return seen_from_host(tensor);
  }
  if (argument.isTensorList() || argument.isOptionalTensorList()) {
    const c10::impl::GenericList list = argument.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) list.set(i, host_argument(list.get(i), operation));
    return list;
  }
  return argument.isDevice() ? at::Device(at::kCPU) : argument;
}

/// The argument that a result is, as an in-place operation's is, or else a copy on the device.
Tensor device_result(const Tensor& host, const c10::Argument& result, const c10::FunctionSchema& schema,
                     const std::vector<c10::IValue>& given) {
  if (result.alias_info() == nullptr) {
    if (!host.defined()) return host;
    const Tensor copy = at::empty_like(host, host.options().device(the_device));
    return copy_between(host, copy, false);
  }
  const auto same = std::ranges::find_if(schema.arguments(), [&](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && *argument.alias_info() == *result.alias_info();
  });
  TORCH_CHECK(result.alias_info()->isWrite() && same != schema.arguments().end(), "the stand-in lacks the view ",
              schema.name());
  const Tensor& target = given[same - schema.arguments().begin()].toTensor();
  if (target.numel() == 0) copy_between(host, target.resize_(host.sizes()), false);
  return target;
}

void run_with_cpu_kernel(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  static const std::set<std::string> sized_by_values{"aten::nonzero", "aten::masked_select", "aten::bincount",
                                                     "aten::repeat_interleave", "aten::equal"};
  const c10::FunctionSchema& schema = operation.schema();
  if (sized_by_values.contains(schema.name())) ++counts_read;
  const auto arguments = stack->end() - std::ssize(schema.arguments());
  const std::vector<c10::IValue> given(arguments, stack->end());
  std::ranges::transform(given, arguments,
                         [&](const c10::IValue& argument) { return host_argument(argument, schema.name()); });
  operation.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  auto result = stack->end() - std::ssize(schema.returns());
  for (const c10::Argument& declared : schema.returns()) {
    if (result->isTensor()) {
      if (schema.name() == spoiled_operation() && result->toTensor().is_floating_point()) result->toTensor().mul_(1.1);
      *result = device_result(result->toTensor(), declared, schema, given);
    }
    ++result;
  }
}

}  // namespace

Traffic traffic() {
  return {copies_to_host, counts_read};
}

void spoil(const std::string& operation) {
  spoiled_operation() = operation;
}

void register_kernels() {
  static torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  library.impl("empty.memory_format", make_empty);
  library.impl("empty_strided", make_strided);
  library.impl("_copy_from", copy_between);
  library.impl("_local_scalar_dense", read_scalar);
  library.impl("mm.dtype_out", mixed_product);
  // These touch no values, or only through the allocator.
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("resize_", at::native::resize_);
  static torch::Library fallbacks(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  fallbacks.fallback(torch::CppFunction::makeFromBoxedFunction<&run_with_cpu_kernel>());
}

}  // namespace mechgraph::stand_in
