#include "engine/compute/taped_attention.hpp"

#include <ATen/Context.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros_like.h>

#include <limits>

#include "engine/compute/torch_attention.hpp"

namespace mechgraph {

TapedAttention::TapedAttention(const AttentionShape& spec, const std::vector<Index>& offsets,
                               const std::vector<Index>& skipped, const Device& device)
    : spec_(spec), sequences_(std::ssize(offsets) - 1) {
  for (Index s = 0; s < sequences_; ++s) longest_ = std::max(longest_, offsets[s + 1] - offsets[s]);
  std::vector<Index> slots;
  std::vector<float> is_skipped(sequences_ * longest_);
  for (Index s = 0; s < sequences_; ++s) {
    const Index first = skipped.empty() ? 0 : skipped[s];
    std::fill_n(&is_skipped[s * longest_], first, 1.0F);
    for (Index i = first; i < offsets[s + 1] - offsets[s]; ++i) slots.push_back(s * longest_ + i);
  }
  slots_ = to_tensor(slots, device);
  is_skipped_ = to_tensor(is_skipped, device).view({sequences_, 1, longest_, 1});
  std::vector<float> bias(longest_ * longest_, -std::numeric_limits<float>::infinity());
  for (Index query = 0; query < longest_; ++query) {
    for (Index key = spec.first_seen(query); key <= query; ++key) bias[query * longest_ + key] = 0;
  }
  bias_ = to_tensor(bias, device).view({longest_, longest_});
}

Tensor TapedAttention::padded(const Tensor& rows) const {
  Shape shape = rows.sizes().vec();
  shape.end()[-3] = sequences_ * longest_;
  const Tensor all = rows.new_zeros(shape).index_copy_(rows.dim() - 3, slots_, rows);
  return all.unflatten(-3, {sequences_, longest_}).transpose(-3, -2);
}

Tensor TapedAttention::unpadded(const Tensor& rectangle) const {
  return rectangle.transpose(-3, -2).flatten(-4, -3).index_select(-3, slots_);
}

Tensor TapedAttention::forward(const Tensor& qkv, const Tensor& sinks, Record& record, const Record* earlier) const {
  const at::NoTF32Guard in_fp32;
  const std::vector<Tensor> parts = padded(qkv).split_with_sizes({spec_.heads, spec_.kv_heads, spec_.kv_heads}, 1);
  const Index sharers = spec_.heads / spec_.kv_heads;
  record.queries = parts[0].contiguous();
  record.keys = parts[1].repeat_interleave(sharers, 1);
  record.values = parts[2].repeat_interleave(sharers, 1);
  if (earlier != nullptr) {
    record.keys.addcmul_(earlier->keys, is_skipped_);
    record.values.addcmul_(earlier->values, is_skipped_);
  }
  if (!record.pattern.defined())
    record.pattern = attention_pattern(record.queries, record.keys, bias_, spec_, by_head(sinks));
  return unpadded(record.pattern.matmul(record.values));
}

Tensor TapedAttention::backward(const Record& record, const Tensor& gradient, bool is_frozen) const {
  const at::NoTF32Guard in_fp32;
  const auto over_sharers = [&](const Tensor& heads) {
    return spec_.kv_heads == spec_.heads ? heads : heads.unflatten(2, {spec_.kv_heads, -1}).sum(3);
  };
  const Tensor d_mixed = padded(gradient).contiguous();
  const Tensor d_values = over_sharers(record.pattern.mT().matmul(d_mixed));
  if (is_frozen) return unpadded(at::cat({at::zeros_like(d_mixed), at::zeros_like(d_values), d_values}, 2));

  const Tensor d_scores = d_mixed.matmul(record.values.mT());
  d_scores.sub_(at::linalg_vecdot(d_scores, record.pattern).unsqueeze(-1)).mul_(record.pattern).mul_(spec_.scale);
  if (const std::optional<double> cap = spec_.cap)
    d_scores.mul_(record.queries.matmul(record.keys.mT()).mul_(spec_.scale / *cap).tanh_().square_().neg_().add_(1));
  return unpadded(
      at::cat({d_scores.matmul(record.keys), over_sharers(d_scores.mT().matmul(record.queries)), d_values}, 2));
}

}  // namespace mechgraph
