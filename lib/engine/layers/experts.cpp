#include "engine/layers/experts.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros_like.h>

#include <bit>

namespace mechgraph {

Experts::Experts(const Checkpoint& checkpoint, Index layer, const Affine& router, const Device& device, Passes passes)
    : spec_(checkpoint.architecture().blocks[layer].experts.value()), router_(router, device, passes) {
  for (Index number = 0; number < spec_.count; ++number)
    experts_.emplace_back(spec_.each, checkpoint.expert(layer, number), device, passes);
}

void Experts::forward(const Tensor& x, const Tensor& y, Workspace& workspace, Record* record) const {
  const Tensor probabilities = router_(x).softmax(1);
  const auto [weights, chosen] = probabilities.topk(spec_.per_token, 1);
  if (spec_.normalizes_routing) weights.div_(weights.sum(1, /*keepdim=*/true));
  if (record != nullptr) *record = {std::vector<Record::Expert>(experts_.size()), probabilities, weights, chosen};
  const std::vector<Tensor> choices_by_expert =
      chosen.flatten()
          .argsort(/*stable=*/true, 0, /*descending=*/false)
          .split_with_sizes(to_vector<Index>(chosen.flatten().bincount({}, spec_.count)));
  y.zero_();
  for (std::size_t expert = 0; expert < experts_.size(); ++expert) {
    const Tensor& choices = choices_by_expert[expert];
    const Index count = choices.size(0);
    if (count == 0) continue;
    const Tensor tokens = choices.div(spec_.per_token, "floor");
    // A CPU compiles a kernel for each number of rows, so those are rounded up.
    const Index rounded =
        count < 32 ? static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(count))) : ceil_div(count, 32) * 32;
    const Tensor rows = x.index_select(0, at::constant_pad_nd(tokens, {0, rounded - count}));
    const Tensor outputs = y.new_empty(rows.sizes());
    Tensor slopes;
    experts_[expert].forward(rows, outputs, workspace, record == nullptr ? nullptr : &slopes);
    const Tensor own = outputs.narrow(0, 0, count);
    if (record != nullptr) record->experts[expert] = {slopes.narrow(0, 0, count), choices, own.clone()};
    y.index_add_(0, tokens, own.mul_(weights.flatten().index_select(0, choices).unsqueeze(1)));
  }
}

Tensor Experts::backward(const Record& record, const Tensor& gradient) const {
  const Index targets = gradient.size(0);
  const Tensor result = at::zeros_like(gradient);
  // For each choice, the gradient of the logarithm of its weight.
  const Tensor pulls = gradient.new_empty({targets, record.chosen.size(0), record.chosen.size(1)});
  for (std::size_t expert = 0; expert < experts_.size(); ++expert) {
    const auto& [slopes, choices, outputs] = record.experts[expert];
    if (!slopes.defined()) continue;
    const Tensor tokens = choices.div(spec_.per_token, "floor");
    const Tensor own =
        gradient.index_select(1, tokens).mul_(record.weights.flatten().index_select(0, choices).unsqueeze(1));
    result.index_add_(1, tokens, experts_[expert].backward(slopes, own));
    pulls.flatten(1).index_copy_(1, choices, at::linalg_vecdot(own, outputs));
  }
  // The weights are a softmax over all experts, or once they are normalised, over the chosen ones.
  const Tensor softmax = spec_.normalizes_routing
                             ? at::zeros_like(record.probabilities).scatter_(1, record.chosen, record.weights)
                             : record.probabilities;
  const Tensor d_logits = softmax.mul(pulls.sum(2, /*keepdim=*/true).neg_());
  return result.add_(router_.backward(d_logits.scatter_add_(2, record.chosen.expand_as(pulls), pulls)));
}

}  // namespace mechgraph
