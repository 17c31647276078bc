#include "engine/model/mlp.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros_like.h>

#include "engine/model/activation.hpp"

namespace mechgraph {
namespace {

Epilogue epilogue_of(Architecture::Activation activation) {
  if (activation == Architecture::Activation::silu) return Epilogue::silu;
  return activation == Architecture::Activation::gelu_tanh ? Epilogue::gelu_tanh : Epilogue::gelu_erf;
}

}  // namespace

Mlp::Dense::Dense(const MlpWeights& weights, const Device& device, Passes passes)
    : in(weights.in.weight, weights.in.bias, device, passes),
      out(weights.out.weight, weights.out.bias, device, passes) {
  if (weights.up.weight.defined()) up.emplace(weights.up.weight, weights.up.bias, device, passes);
}

Tensor Mlp::Dense::backward(const Tensor& slopes, const Tensor& gradient) const {
  const Tensor d_hidden = out.backward(gradient);
  if (!up) return in.backward(d_hidden.mul_(slopes));
  const std::vector<Tensor> both = slopes.chunk(2, 1);
  return in.backward(d_hidden.mul(both[0])).add_(up->backward(d_hidden.mul(both[1])));
}

Mlp::Mlp(const Checkpoint& checkpoint, Index layer, const BlockWeights& block, const Device& device, Passes passes)
    : architecture_(checkpoint.architecture()) {
  if (!block.router.weight.defined()) {
    experts_.emplace_back(block.mlp, device, passes);
    return;
  }
  router_.emplace(block.router.weight, block.router.bias, device, passes);
  for (Index number = 0; number < router_->outputs(); ++number)
    experts_.emplace_back(checkpoint.expert(layer, number), device, passes);
}

void Mlp::apply(const Tensor& x, const Tensor& rows, const Tensor& y, Memory& memory, Record* record) const {
  if (!rows.defined()) {
    apply_to_all(x, y, memory, record);
    return;
  }
  const Tensor outputs = y.new_empty({rows.size(0), y.size(1)});
  apply_to_all(x.index_select(0, rows), outputs, memory, record);
  y.zero_().index_copy_(0, rows, outputs);
  if (record != nullptr) record->rows = rows;
}

void Mlp::apply_to_all(const Tensor& x, const Tensor& y, Memory& memory, Record* record) const {
  if (router_) {
    apply_experts(*router_, x, y, memory, record);
    return;
  }
  const Tensor slopes = apply_dense(experts_.front(), x, y, memory, record != nullptr);
  if (record != nullptr) record->experts = {{slopes}};
}

Tensor Mlp::apply_dense(const Dense& dense, const Tensor& x, const Tensor& y, Memory& memory, bool keeps_slopes) const {
  const Index width = architecture_.d_mlp;
  const Tensor hidden = memory.hidden.view({x.size(0), width});
  Tensor slopes;
  if (keeps_slopes) {
    slopes = y.new_empty({x.size(0), dense.up ? 2 * width : width});
    dense.in.apply(x, slopes.narrow(1, 0, width));
    if (dense.up) dense.up->apply(x, slopes.slice(1, width));
    activate_with_slopes(slopes, hidden, architecture_);
  } else {
    dense.in.apply(x, hidden, epilogue_of(architecture_.activation));
    if (dense.up) {
      const Tensor up = memory.up.view(hidden.sizes());
      dense.up->apply(x, up);
      hidden.mul_(up);
    }
  }
  dense.out.apply(hidden, y);
  return slopes;
}

void Mlp::apply_experts(const Linear& router, const Tensor& x, const Tensor& y, Memory& memory, Record* record) const {
  const Index per_token = architecture_.experts_per_token;
  const Tensor logits = y.new_empty({x.size(0), router.outputs()});
  router.apply(x, logits);
  const Tensor probabilities = logits.softmax(1);
  const auto [weights, chosen] = probabilities.topk(per_token, 1);
  if (architecture_.normalizes_routing) weights.div_(weights.sum(1, /*keepdim=*/true));
  if (record != nullptr) *record = {std::vector<Record::Expert>(experts_.size()), probabilities, weights, chosen};
  const std::vector<Tensor> choices_by_expert =
      chosen.flatten()
          .argsort(/*stable=*/true, 0, /*descending=*/false)
          .split_with_sizes(to_vector<Index>(chosen.flatten().bincount({}, router.outputs())));
  y.zero_();
  for (std::size_t expert = 0; expert < experts_.size(); ++expert) {
    const Tensor& choices = choices_by_expert[expert];
    const Index count = choices.size(0);
    if (count == 0) continue;
    const Tensor tokens = choices.div(per_token, "floor");
    // A CPU compiles a kernel for each number of rows, so those are rounded up.
    const Tensor rows = x.index_select(0, at::constant_pad_nd(tokens, {0, ceil_div(count, 32) * 32 - count}));
    const Tensor outputs = y.new_empty(rows.sizes());
    const Tensor slopes = apply_dense(experts_[expert], rows, outputs, memory, record != nullptr);
    const Tensor own = outputs.narrow(0, 0, count);
    if (record != nullptr) record->experts[expert] = {slopes.narrow(0, 0, count), choices, own.clone()};
    y.index_add_(0, tokens, own.mul_(weights.flatten().index_select(0, choices).unsqueeze(1)));
  }
}

Tensor Mlp::backward(const Record& record, const Tensor& gradient) const {
  if (!record.rows.defined()) return backward_of_all(record, gradient);
  return at::zeros_like(gradient).index_copy_(1, record.rows,
                                              backward_of_all(record, gradient.index_select(1, record.rows)));
}

Tensor Mlp::backward_of_all(const Record& record, const Tensor& gradient) const {
  if (!router_) return experts_.front().backward(record.experts.front().slopes, gradient);
  const Index targets = gradient.size(0);
  const Tensor result = at::zeros_like(gradient);
  // For each choice, the gradient of the logarithm of its weight.
  const Tensor pulls = gradient.new_empty({targets, record.chosen.size(0), record.chosen.size(1)});
  for (std::size_t expert = 0; expert < experts_.size(); ++expert) {
    const auto& [slopes, choices, outputs] = record.experts[expert];
    if (!slopes.defined()) continue;
    const Tensor tokens = choices.div(architecture_.experts_per_token, "floor");
    const Tensor own =
        gradient.index_select(1, tokens).mul_(record.weights.flatten().index_select(0, choices).unsqueeze(1));
    result.index_add_(1, tokens, experts_[expert].backward(slopes, own));
    pulls.flatten(1).index_copy_(1, choices, at::linalg_vecdot(own, outputs));
  }
  // The weights are a softmax over all experts, or once they are normalised, over the chosen ones.
  const Tensor softmax = architecture_.normalizes_routing
                             ? at::zeros_like(record.probabilities).scatter_(1, record.chosen, record.weights)
                             : record.probabilities;
  const Tensor d_logits = softmax.mul(pulls.sum(2, /*keepdim=*/true).neg_());
  return result.add_(router_->backward(d_logits.scatter_add_(2, record.chosen.expand_as(pulls), pulls)));
}

}  // namespace mechgraph
