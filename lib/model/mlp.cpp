#include "model/mlp.hpp"

#include <ATen/ops/constant_pad_nd.h>

namespace mechgraph {
namespace {

Epilogue epilogue_of(Architecture::Activation activation) {
  if (activation == Architecture::Activation::silu) return Epilogue::silu;
  return activation == Architecture::Activation::gelu_tanh ? Epilogue::gelu_tanh : Epilogue::gelu_erf;
}

}  // namespace

Mlp::Dense::Dense(const MlpWeights& weights, const Device& device)
    : in(weights.in.weight, weights.in.bias, device), out(weights.out.weight, weights.out.bias, device) {
  if (weights.up.weight.defined()) up.emplace(weights.up.weight, weights.up.bias, device);
}

Mlp::Mlp(const Checkpoint& checkpoint, Index layer, const BlockWeights& block, const Device& device)
    : activation_(epilogue_of(checkpoint.architecture().activation)),
      experts_per_token_(checkpoint.architecture().experts_per_token),
      normalizes_routing_(checkpoint.architecture().normalizes_routing) {
  if (!block.router.weight.defined()) {
    experts_.emplace_back(block.mlp, device);
    return;
  }
  router_.emplace(block.router.weight, block.router.bias, device);
  for (Index number = 0; number < router_->outputs(); ++number)
    experts_.emplace_back(checkpoint.expert(layer, number), device);
}

void Mlp::apply(const Tensor& x, const Tensor& y, Memory& memory) const {
  if (router_) {
    apply_experts(*router_, x, y, memory);
  } else {
    apply_dense(experts_.front(), x, y, memory);
  }
}

void Mlp::apply_dense(const Dense& dense, const Tensor& x, const Tensor& y, Memory& memory) const {
  const Tensor hidden = memory.hidden.view({x.size(0), dense.in.outputs()});
  dense.in.apply(x, hidden, activation_);
  if (dense.up) {
    const Tensor up = memory.up.view(hidden.sizes());
    dense.up->apply(x, up);
    hidden.mul_(up);
  }
  dense.out.apply(hidden, y);
}

void Mlp::apply_experts(const Linear& router, const Tensor& x, const Tensor& y, Memory& memory) const {
  const Tensor logits = y.new_empty({x.size(0), router.outputs()});
  router.apply(x, logits);
  const auto [weights, chosen] = logits.softmax(1).topk(experts_per_token_, 1);
  if (normalizes_routing_) weights.div_(weights.sum(1, /*keepdim=*/true));
  const std::vector<Tensor> choices_by_expert =
      chosen.flatten()
          .argsort(/*stable=*/true, 0, /*descending=*/false)
          .split_with_sizes(to_vector<Index>(chosen.flatten().bincount({}, router.outputs())));
  y.zero_();
  for (std::size_t expert = 0; expert < experts_.size(); ++expert) {
    const Tensor& choices = choices_by_expert[expert];
    const Index count = choices.size(0);
    if (count == 0) continue;
    const Tensor tokens = choices.div(experts_per_token_, "floor");
    // A CPU compiles a kernel for each number of rows, so those are rounded up.
    const Tensor rows = x.index_select(0, at::constant_pad_nd(tokens, {0, ceil_div(count, 32) * 32 - count}));
    const Tensor outputs = y.new_empty(rows.sizes());
    apply_dense(experts_[expert], rows, outputs, memory);
    y.index_add_(0, tokens, outputs.narrow(0, 0, count).mul_(weights.flatten().index_select(0, choices).unsqueeze(1)));
  }
}

}  // namespace mechgraph
