#include "engine/effects/logit_difference.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros_like.h>

namespace mechgraph {

LogitDifference::LogitDifference(const Checkpoint& checkpoint, const Device& device)
    : device_(device),
      norm_(checkpoint.final_norm(), checkpoint.architecture(), device),
      unembedding_(checkpoint.unembedding()),
      cap_(checkpoint.architecture().logit_cap) {}

LogitDifference::Result LogitDifference::operator()(Prompts prompts, const Tensor& states) const {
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
  const Tensor rows = unembedding_.index_select(0, to_tensor(answers, {})).to(states.device());
  const Tensor prompt_of = to_tensor(owners, device_);
  const Tensor weights = to_tensor(shares, device_);
  Norm::Record record;
  Tensor logits = at::linalg_vecdot(norm_(states, &record).index_select(0, prompt_of), rows);
  Tensor slopes = weights;
  if (cap_) {
    const Tensor squashed = logits.div(*cap_).tanh();
    logits = squashed.mul(*cap_);
    slopes = weights.mul(squashed.square().neg().add(1));
  }
  return {states.new_zeros({states.size(0)}).index_add_(0, prompt_of, logits.mul(weights)),
          norm_.backward(record, at::zeros_like(states).index_add_(0, prompt_of, rows.mul(slopes.unsqueeze(1))))};
}

}  // namespace mechgraph
