#include "engine/edges/readout.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/softplus.h>

#include "engine/edges/folded.hpp"

namespace mechgraph {

Readout::Readout(const Checkpoint& checkpoint, Device device)
    : device_(std::move(device)), unembedding_(fold_norm(checkpoint.final_norm(), {checkpoint.unembedding().t()})) {
  // A shift of all logits changes nothing. GPT-2's lie near -100, where bf16 would be coarse.
  unembedding_.weight = unembedding_.weight.sub_(unembedding_.weight.mean(1, /*keepdim=*/true)).t().contiguous();
}

Affine Readout::answer_directions(Prompts prompts) const {
  const Index count = std::ssize(prompts);
  const Affine sums{unembedding_.weight.new_zeros({count, unembedding_.weight.size(1)}),
                    unembedding_.bias.new_zeros({count})};
  for (Index i = 0; i < count; ++i) {
    for (const auto& [answers, sign] : {std::pair{&prompts[i].good, 1.0}, {&prompts[i].bad, -1.0}}) {
      for (const TokenId token : *answers) {
        sums.weight[i].add_(unembedding_.weight[token], sign / answers->size());
        sums.bias[i].add_(unembedding_.bias[token], sign / answers->size());
      }
    }
  }
  return {sums.weight.to(torch_device(device_)), sums.bias.to(torch_device(device_))};
}

Tensor Readout::logit_differences(Prompts prompts, const Tensor& states) const {
  const Affine directions = answer_directions(prompts);
  return at::linalg_vecdot(states, directions.weight).add(directions.bias);
}

Tensor Readout::log_probabilities(const Tensor& states) {
  if (!forward_) forward_.emplace(unembedding_.weight.t(), unembedding_.bias, device_);
  const Tensor logits = states.new_empty({states.size(0), forward_->outputs()});
  forward_->apply(states.to(operand_type(device_)), logits);
  return logits.log_softmax(1);
}

Readout::Losses Readout::losses(Loss loss, Prompts prompts, const Tensor& states, const Tensor& target,
                                bool with_gradient) {
  if (loss == Loss::kl) {
    const Tensor found = log_probabilities(states);
    const Tensor wanted = target.exp();
    Losses result{at::linalg_vecdot(wanted, target.sub(found))};
    if (!with_gradient) return result;
    if (!backward_) backward_.emplace(unembedding_.weight, Tensor(), device_);
    result.d_states = states.new_empty(states.sizes());
    backward_->apply(found.exp().sub_(wanted).to(operand_type(device_)), result.d_states);
    return result;
  }
  const Affine directions = answer_directions(prompts);
  const Tensor d = at::linalg_vecdot(states, directions.weight).add(directions.bias);
  const auto with_slope = [&](const Tensor& values, const Tensor& slope) {
    return Losses{values, directions.weight.mul(slope.unsqueeze(1))};
  };
  if (loss == Loss::task) return with_slope(at::softplus(d.neg()), d.neg().sigmoid().neg());
  if (loss == Loss::logit_diff) return with_slope(d.neg(), at::ones_like(d).neg());
  return with_slope(at::softplus(d).add(at::softplus(d.neg())).div(2), d.sigmoid().sub(0.5));
}

}  // namespace mechgraph
