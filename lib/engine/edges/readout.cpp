#include "engine/edges/readout.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/softplus.h>

namespace mechgraph {

Readout::Measure Readout::logit_differences(Prompts prompts, const Tensor& states) const {
  std::vector<Index> answers;
  std::vector<Index> owners;
  std::vector<float> shares;
  for (Index i = 0; i < std::ssize(prompts); ++i) {
    for (const auto& [tokens, sign] : {std::pair{&prompts[i].good, 1.0F}, {&prompts[i].bad, -1.0F}}) {
      answers.insert(answers.end(), tokens->begin(), tokens->end());
      owners.resize(answers.size(), i);
      shares.resize(answers.size(), sign / tokens->size());
    }
  }
  const Tensor prompt_of = to_tensor(owners, device_);
  const Tensor weights = to_tensor(shares, device_);
  const auto by_prompt = [&](const Tensor& numbers, const Tensor& vectors) {
    return Measure{add_to_rows(states.new_zeros({states.size(0)}), prompt_of, numbers.mul(weights)),
                   add_to_rows(states.new_zeros(states.sizes()), prompt_of, vectors.mul(weights.unsqueeze(1)))};
  };
  if (head_.is_capped()) return std::apply(by_prompt, head_.capped_logits(answers, states.index_select(0, prompt_of)));
  // Without a cap, the answers are subtracted before they meet the state, which loses less to rounding.
  const Affine rows = head_.rows_of(answers);
  const auto [bias, directions] = by_prompt(rows.bias, rows.weight);
  return {at::linalg_vecdot(states, directions).add(bias), directions};
}

Tensor Readout::log_probabilities(const Tensor& states) {
  head_.pack(Passes::forward);
  return head_.log_probabilities(states);
}

Readout::Measure Readout::losses(Loss loss, Prompts prompts, const Tensor& states, const Tensor& target,
                                 bool with_gradient) {
  Measure kl;
  if (has_kl(loss)) {
    if (with_gradient) head_.pack(Passes::both);
    const Tensor found = log_probabilities(states);
    const Tensor wanted = target.exp();
    kl = {at::linalg_vecdot(wanted, target.sub(found)),
          with_gradient ? head_.logits_backward(states, found.exp().sub_(wanted)) : Tensor()};
  }
  if (loss == Loss::kl) return kl;
  const Measure difference = logit_differences(prompts, states);
  const Tensor& d = difference.values;
  const auto with_slope = [&](const Tensor& values, const Tensor& slope) {
    Measure own{values, difference.d_states.mul(slope.unsqueeze(1))};
    if (kl.values.defined()) own.values.add_(kl.values);
    if (kl.d_states.defined()) own.d_states.add_(kl.d_states);
    return own;
  };
  if (loss == Loss::task || loss == Loss::kl_and_task)
    return with_slope(at::softplus(d.neg()), d.neg().sigmoid().neg());
  if (loss == Loss::logit_diff) return with_slope(d.neg(), at::ones_like(d).neg());
  return with_slope(at::softplus(d).add(at::softplus(d.neg())).div(2), d.sigmoid().sub(0.5));
}

}  // namespace mechgraph
