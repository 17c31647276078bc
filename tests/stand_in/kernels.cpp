#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include <array>
#include <atomic>
#include <cmath>
#include <set>

#include "stand_in/device.hpp"
#include "stand_in/stand_in.hpp"

namespace mechgraph::stand_in {
namespace {

using at::Tensor;

Traffic& counters() {
  static Traffic all;
  return all;
}

void count(std::int64_t Traffic::* counter, std::int64_t amount = 1) {
  std::atomic_ref(counters().*counter) += amount;
}

/// An element that several places of a view share is read once.
std::int64_t bytes_of(const Tensor& tensor) {
  if (!tensor.defined() || tensor.is_cpu()) return 0;
  std::int64_t elements = 1;
  for (std::int64_t i = 0; i < tensor.dim(); ++i) elements *= tensor.stride(i) == 0 ? 1 : tensor.size(i);
  return elements * tensor.element_size();
}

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

Tensor copy_values(const Tensor& from, const Tensor& to) {
  seen_from_host(to).copy_(seen_from_host(from));
  return to;
}

Tensor copy_between(const Tensor& from, const Tensor& to, bool non_blocking) {
  if (to.is_cpu()) count(&Traffic::copies_to_host);
  if (from.is_cpu() != to.is_cpu() && !non_blocking) count(&Traffic::waits);
  count(&Traffic::launches);
  count(&Traffic::bytes_outside_products, bytes_of(from) + bytes_of(to));
  return copy_values(from, to);
}

at::Scalar read_scalar(const Tensor& tensor) {
  count(&Traffic::copies_to_host);
  count(&Traffic::waits);
  return seen_from_host(tensor).item();
}

Tensor on_the_device(const Tensor& host) {
  return copy_values(host, at::empty_like(host, host.options().device(the_device)));
}

/// A GPU has one kernel for this, where a CPU composes it of others.
std::tuple<Tensor, Tensor> fused_rms_norm(const Tensor& x, at::IntArrayRef /*shape*/, const std::optional<Tensor>& gain,
                                          std::optional<double> epsilon) {
  TORCH_CHECK(gain && gain->device() == x.device() && gain->scalar_type() == x.scalar_type(),
              "the gain of a fused norm must be of its input's device and type");
  count(&Traffic::launches);
  // A strided input is copied first.
  count(&Traffic::bytes_outside_products, (x.is_contiguous() ? 2 : 4) * bytes_of(x));
  const Tensor wide = seen_from_host(x).to(at::kFloat);
  const Tensor scale = wide.square().mean(-1, true).add(epsilon.value()).rsqrt();
  return {on_the_device(wide.mul(scale).mul(seen_from_host(*gain)).to(x.scalar_type()).contiguous()),
          on_the_device(scale)};
}

/// FlashAttention over sequences that lie end to end, with what the CUDA kernel demands of its arguments. It is boxed,
/// since releases of libtorch add arguments at the end.
void flash_attention(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  const auto arguments = stack->end() - std::ssize(operation.schema().arguments());
  std::array<Tensor, 3> qkv;
  for (std::size_t i = 0; i < 3; ++i) {
    const Tensor& given = arguments[i].toTensor();
    TORCH_CHECK(!given.is_cpu() && given.scalar_type() == at::kBFloat16 && given.dim() == 3 && given.stride(2) == 1 &&
                    given.size(2) % 8 == 0 && given.size(2) <= 256,
                "FlashAttention cannot take such a tensor");
    qkv[i] = seen_from_host(given).to(at::kFloat).transpose(0, 1);
    qkv[i] = qkv[i].repeat_interleave(qkv[0].size(0) / qkv[i].size(0), 0);
  }
  TORCH_CHECK(!arguments[3].toTensor().is_cpu() && arguments[8].toBool(), "the offsets must be on the device");
  const Tensor offsets = seen_from_host(arguments[3].toTensor());
  const Tensor mixed = at::empty_like(qkv[0]);
  for (std::int64_t sequence = 0; sequence + 1 < offsets.size(0); ++sequence) {
    const int first = offsets.data_ptr<int>()[sequence];
    const int length = offsets.data_ptr<int>()[sequence + 1] - first;
    TORCH_CHECK(length <= arguments[5].toInt(), "a sequence is longer than was said");
    const Tensor is_seen =
        at::ones({length, length}, at::kBool).tril().triu(-arguments[11].toOptional<std::int64_t>().value_or(length));
    const Tensor scores = qkv[0].narrow(1, first, length).matmul(qkv[1].narrow(1, first, length).mT());
    mixed.narrow(1, first, length)
        .copy_(scores.mul(arguments[10].toDouble())
                   .masked_fill(is_seen.logical_not(), -INFINITY)
                   .softmax(2)
                   .matmul(qkv[2].narrow(1, first, length)));
  }
  count(&Traffic::launches);
  stack->erase(arguments, stack->end());
  stack->emplace_back(on_the_device(mixed.transpose(0, 1).to(at::kBFloat16).contiguous()));
  stack->resize(stack->size() + operation.schema().returns().size() - 1, Tensor());
}

/// The CPU has no kernel for this product of bf16 into fp32.
Tensor& mixed_product(const Tensor& a, const Tensor& b, at::ScalarType type, Tensor& out) {
  TORCH_CHECK(!a.is_cpu() && !b.is_cpu() && !out.is_cpu(), "mm mixes tensors of the host and of the stand-in");
  TORCH_CHECK(a.scalar_type() == b.scalar_type() && out.scalar_type() == type, "mm has operands of the wrong types");
  count(&Traffic::launches);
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
    return host.defined() ? on_the_device(host) : host;
  }
  const auto same = std::ranges::find_if(schema.arguments(), [&](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && *argument.alias_info() == *result.alias_info();
  });
  TORCH_CHECK(result.alias_info()->isWrite() && same != schema.arguments().end(), "the stand-in lacks the view ",
              schema.name());
  const Tensor& target = given[same - schema.arguments().begin()].toTensor();
  if (target.numel() == 0) copy_values(host, target.resize_(host.sizes()));
  return target;
}

/// An argument that is only written is counted with the results.
std::int64_t bytes_read(const c10::FunctionSchema& schema, const std::vector<c10::IValue>& given) {
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].isTensor() && !schema.arguments()[i].is_out()) bytes += bytes_of(given[i].toTensor());
    if (!given[i].isTensorList()) continue;
    for (const Tensor& tensor : given[i].toTensorVector()) bytes += bytes_of(tensor);
  }
  return bytes;
}

void run_with_cpu_kernel(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  static const std::set<std::string> sized_by_values{"aten::nonzero", "aten::masked_select", "aten::bincount",
                                                     "aten::repeat_interleave", "aten::equal"};
  const c10::FunctionSchema& schema = operation.schema();
  static const std::set<std::string> products{"aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"};
  if (sized_by_values.contains(schema.name())) {
    count(&Traffic::counts_read);
    count(&Traffic::waits);
  }
  count(&Traffic::launches);
  const auto arguments = stack->end() - std::ssize(schema.arguments());
  const std::vector<c10::IValue> given(arguments, stack->end());
  std::int64_t bytes = bytes_read(schema, given);
  std::ranges::transform(given, arguments,
                         [&](const c10::IValue& argument) { return host_argument(argument, schema.name()); });
  // libtorch 2.10 drops the arguments before it reads a tuple of results that refer to them, as those of topk do.
  const std::vector<c10::IValue> kept_alive(arguments, stack->end());
  operation.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  auto result = stack->end() - std::ssize(schema.returns());
  for (const c10::Argument& declared : schema.returns()) {
    if (result->isTensor()) {
      if (schema.name() == spoiled_operation() && result->toTensor().is_floating_point()) result->toTensor().mul_(1.1);
      *result = device_result(result->toTensor(), declared, schema, given);
      bytes += bytes_of(result->toTensor());
    }
    ++result;
  }
  if (!products.contains(schema.name())) count(&Traffic::bytes_outside_products, bytes);
}

}  // namespace

Traffic traffic() {
  return counters();
}

void count_wait_for_event() {
  count(&Traffic::waits_for_events);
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
  library.impl("_fused_rms_norm", fused_rms_norm);
  library.impl("_flash_attention_forward", torch::CppFunction::makeFromBoxedFunction<&flash_attention>());
  // These touch no values, or only through the allocator.
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("resize_", at::native::resize_);
  static torch::Library fallbacks(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  fallbacks.fallback(torch::CppFunction::makeFromBoxedFunction<&run_with_cpu_kernel>());
}

}  // namespace mechgraph::stand_in
