#include "compute/linear.hpp"

#include <ATen/ops/gelu.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/silu.h>

namespace mechgraph {
namespace {

void plain_multiply(const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& y, Epilogue epilogue) {
  // Only CUDA multiplies bf16 into fp32. Widening first gives the same sums, without the speed.
  const bool mixed = a.is_cuda() && a.scalar_type() == at::kBFloat16;
  Tensor product = mixed ? at::mm(a, b, at::kFloat) : at::mm(a.to(at::kFloat), b.to(at::kFloat));
  if (bias.defined()) product += bias;
  if (epilogue == Epilogue::gelu_tanh) at::gelu_(product, "tanh");
  if (epilogue == Epilogue::gelu_erf) at::gelu_(product, "none");
  if (epilogue == Epilogue::silu) at::silu_(product);
  if (epilogue == Epilogue::add_to_output) {
    y.add_(product);
  } else {
    y.copy_(product);
  }
}

}  // namespace

Linear::Linear(const Tensor& weight, const Tensor& bias, const Device& device) : outputs_(weight.size(1)) {
  const Tensor operand = weight.to(torch_device(device), operand_type(device));
  if (device.is_tuned() && onednn_supports(operand.scalar_type())) {
    packed_.emplace(operand);
  } else {
    weight_ = operand;
  }
  if (bias.defined()) bias_ = bias.to(torch_device(device)).contiguous();
}

void Linear::apply(const Tensor& x, const Tensor& y, Epilogue epilogue) const {
  if (packed_) {
    packed_->multiply(x, bias_, y, epilogue);
  } else {
    plain_multiply(x, weight_, bias_, y, epilogue);
  }
}

void multiply(const Device& device, const Tensor& a, const Tensor& b, const Tensor& y, Epilogue epilogue) {
  if (device.is_tuned() && onednn_supports(a.scalar_type())) {
    onednn_multiply(a, b, y, epilogue);
  } else {
    plain_multiply(a, b, {}, y, epilogue);
  }
}

}  // namespace mechgraph
