#include "engine/layers/head.hpp"

#include <ATen/ops/linalg_vecdot.h>

namespace mechgraph {

Head::Head(const Checkpoint& checkpoint, const Device& device)
    : device_(device),
      norm_(unit_gain(checkpoint.architecture().d_model), checkpoint.architecture(), device),
      cap_(checkpoint.architecture().logit_cap) {
  const Affine norm = checkpoint.final_norm();
  const Tensor rows = checkpoint.unembedding();
  unembedding_ = {rows, rows.mv(norm.bias)};
  const Tensor mean = rows.mul_(norm.weight).mean(0);
  rows.sub_(mean);
  mean_row_ = mean.to(torch_device(device));
}

Head Head::for_predictions(const Checkpoint& checkpoint, const Device& device) {
  Head head(checkpoint, device);
  head.pack(Passes::forward);
  head.unembedding_ = {};
  return head;
}

void Head::pack(Passes passes) {
  if (packed_ && (passes == packed_for_ || passes == Passes::forward)) return;
  packed_.emplace(unembedding_.weight.t(), unembedding_.bias, device_, passes);
  packed_for_ = passes;
}

void Head::move_to_device() {
  unembedding_ = {unembedding_.weight.to(torch_device(device_)), unembedding_.bias.to(torch_device(device_))};
}

Affine Head::rows_of(const std::vector<Index>& tokens) const {
  const Tensor places = to_tensor(tokens, unembedding_.weight.is_cpu() ? Device() : device_);
  return {to_device(unembedding_.weight.index_select(0, places), device_),
          to_device(unembedding_.bias.index_select(0, places), device_)};
}

std::pair<Tensor, Tensor> Head::capped_logits(const std::vector<Index>& tokens, const Tensor& states) const {
  const auto [rows, bias] = rows_of(tokens);
  rows.add_(mean_row_);
  const Tensor squashed = at::linalg_vecdot(states, rows).add_(bias).div_(cap_.value()).tanh_();
  return {squashed.mul(cap_.value()), rows.mul_(squashed.square().neg_().add_(1).unsqueeze(1))};
}

Tensor Head::logits(const Tensor& states) const {
  Tensor found = packed_ ? (*packed_)(states) : unembedding_.bias.addmm(states, unembedding_.weight.t());
  if (cap_) found.add_(states.mv(mean_row_).unsqueeze(1)).div_(*cap_).tanh_().mul_(*cap_);
  return found;
}

Tensor Head::logits_backward(const Tensor& states, const Tensor& gradient) const {
  if (!cap_) return packed_.value().backward(gradient);
  const Tensor uncapped = logits(states).div_(*cap_).square_().neg_().add_(1).mul_(gradient);
  return packed_.value().backward(uncapped).addcmul_(uncapped.sum(1, /*keepdim=*/true), mean_row_);
}

}  // namespace mechgraph
