#include "engine/layers/frozen_attention.hpp"

namespace mechgraph {

FrozenAttention::FrozenAttention(const BlockWeights& weights, const Architecture& model, Index layer,
                                 const Device& device)
    : spec_(std::get<AttentionSpec>(model.blocks[layer].mixer)),
      layer_(layer),
      input_norm_(weights.mixer_norm, model, device),
      value_norm_(spec_.normalizes_values ? unit_gain(spec_.d_head) : Affine(), model, device),
      output_norm_(weights.mixer_out_norm, model, device),
      heads_back_(weights.mixer_out.weight.t(), {}, device) {
  if (!spec_.keys_from)
    values_back_.emplace(weights.attention.qkv.weight.slice(1, -spec_.kv_heads * spec_.d_head).t(), Tensor(), device);
}

Tensor FrozenAttention::through_heads(const Norm::Record& output_norm, const Tensor& gradient) const {
  return heads_back_(output_norm_.backward(output_norm, gradient, /*is_frozen=*/true)).unflatten(-1, {spec_.heads, -1});
}

void FrozenAttention::add_through_values(const Records& records, const Tensor& values, const Tensor& gradient,
                                         Lent& lent) const {
  const Index length = gradient.size(0);
  const Index owner = spec_.keys_from.value_or(layer_);
  Tensor& shared = lent[owner];
  shared = sum_of_gradients(shared,
                            spec_.kv_heads == spec_.heads ? values : values.unflatten(2, {spec_.kv_heads, -1}).sum(3));
  if (!values_back_) return;
  const Tensor unnormed = value_norm_.normalized_backward(frozen_for_targets(records.attention->norms.back(), length),
                                                          std::exchange(shared, {}), /*is_frozen=*/true);
  gradient.add_(input_norm_.backward(frozen_for_targets(*records.input_norm, length),
                                     (*values_back_)(unnormed.flatten(2)), /*is_frozen=*/true));
}

void FrozenAttention::add_backward(const Records& records, const Tensor& gradient, Lent& lent) const {
  const Index length = gradient.size(0);
  // [heads, queries, targets, d_head]
  const Tensor outputs =
      through_heads(frozen_for_targets(*records.output_norm, length), gradient).permute({2, 0, 1, 3});
  const Tensor pattern = records.attention->heads.pattern[0].narrow(1, 0, length).narrow(2, 0, length);
  add_through_values(records, pattern.mT().bmm(outputs.flatten(2)).view(outputs.sizes()).permute({1, 2, 0, 3}),
                     gradient, lent);
}

void FrozenAttention::add_backward_of(const Records& records, const Tensor& own, const Tensor& positions,
                                      const Tensor& gradient, Lent& lent) const {
  const Tensor outputs = through_heads(records.output_norm->frozen_at(positions), own);
  // [keys, targets, heads]
  const Tensor pattern =
      records.attention->heads.pattern[0].index_select(1, positions).narrow(2, 0, gradient.size(0)).permute({2, 1, 0});
  add_through_values(records, pattern.contiguous().unsqueeze(3).mul(outputs), gradient, lent);
}

}  // namespace mechgraph
