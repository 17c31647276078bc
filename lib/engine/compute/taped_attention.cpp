#include "engine/compute/taped_attention.hpp"

#include <ATen/Context.h>
#include <ATen/ops/linalg_vecdot.h>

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
  const Index targets = gradient.size(0);
  const Index all_heads = sequences_ * spec_.heads;
  // The targets are more rows or columns of each head's products, so that no pattern, key or value is copied for them.
  // Each of these is [sequences x heads, longest, targets, ...].
  const Tensor d_mixed = padded(gradient).permute({1, 2, 3, 0, 4}).contiguous().flatten(0, 1);
  const auto of_record = [](const Tensor& part) { return part.flatten(0, 1); };
  const Tensor pattern = of_record(record.pattern);

  const Tensor result =
      gradient.new_empty({targets, sequences_, longest_, spec_.heads + 2 * spec_.kv_heads, spec_.d_head});
  const std::vector<Tensor> parts =
      result.permute({1, 3, 2, 0, 4}).split_with_sizes({spec_.heads, spec_.kv_heads, spec_.kv_heads}, 1);
  const auto store = [&](const Tensor& part, const Tensor& of_heads) {
    const Tensor shared = of_heads.unflatten(0, {sequences_, part.size(1), -1});
    part.copy_(shared.size(2) == 1 ? shared.squeeze(2) : shared.sum(2));
  };
  store(parts[2], pattern.mT().bmm(d_mixed.flatten(2)).view_as(d_mixed));
  if (is_frozen) {
    parts[0].zero_();
    parts[1].zero_();
  } else {
    const Tensor queries = of_record(record.queries);
    const Tensor keys = of_record(record.keys);
    const Tensor values = of_record(record.values);
    const Tensor slopes = pattern.mul(spec_.scale);
    if (const std::optional<double> cap = spec_.cap)
      slopes.mul_(queries.bmm(keys.mT()).mul_(spec_.scale / *cap).tanh_().square_().neg_().add_(1));
    // The softmax takes from each weight's gradient their weighted mean, which is the gradient along the head's output.
    const Tensor along = at::linalg_vecdot(d_mixed, pattern.bmm(values).unsqueeze(2)).view({all_heads, -1, 1});
    const Tensor d_scores = along.baddbmm(d_mixed.flatten(1, 2), values.mT(), /*beta=*/-1)
                                .view({all_heads, longest_, targets, longest_})
                                .mul_(slopes.unsqueeze(2));
    store(parts[0], d_scores.flatten(1, 2).bmm(keys).view_as(d_mixed));
    store(parts[1], d_scores.flatten(2).mT().bmm(queries).view({all_heads, targets, longest_, -1}).transpose(1, 2));
  }
  return result.flatten(1, 2).index_select(1, slots_);
}

}  // namespace mechgraph
