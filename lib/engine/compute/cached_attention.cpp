#include "engine/compute/cached_attention.hpp"

#include <ATen/Context.h>
#include <ATen/ops/arange.h>

#include <limits>

#include "engine/compute/torch_attention.hpp"

namespace mechgraph {

CachedAttention::CachedAttention(const AttentionShape& shape, const std::vector<Index>& offsets,
                                 const std::vector<Index>& earlier, const Device& device)
    : shape_(shape), sequences_(std::ssize(earlier)), seen_{std::numeric_limits<Index>::max(), 0} {
  for (Index s = 0; s < sequences_; ++s) {
    const Index added = offsets[s + 1] - offsets[s];
    capacity_ = std::max(capacity_, ceil_div(earlier[s] + added, 64) * 64);
    if (added == 0) continue;
    longest_ = std::max(longest_, added);
    seen_ = {std::min(seen_.begin, shape.first_seen(earlier[s])), std::max(seen_.end, earlier[s] + added)};
  }
  std::vector<Index> slots;
  std::vector<Index> rows;
  // The padding sees one key, which keeps its weights finite.
  std::vector<Index> positions(sequences_ * longest_, seen_.begin);
  for (Index s = 0; s < sequences_; ++s) {
    for (Index i = 0; i < offsets[s + 1] - offsets[s]; ++i) {
      positions[slots.emplace_back(s * longest_ + i)] = earlier[s] + i;
      for (Index head = 0; head < 2 * shape.kv_heads; ++head) {
        const Index matrix = (head / shape.kv_heads * sequences_ + s) * shape.kv_heads + head % shape.kv_heads;
        rows.push_back(matrix * capacity_ + earlier[s] + i);
      }
    }
  }
  slots_ = to_tensor(slots, device);
  rows_ = to_tensor(rows, device);
  positions_ = to_tensor(positions, device).view({sequences_, longest_});
}

void CachedAttention::store(const Tensor& keys_and_values, Tensor& memory) const {
  if (!memory.defined() || memory.size(3) < capacity_) {
    const Tensor larger = keys_and_values.new_zeros({2, sequences_, shape_.kv_heads, capacity_, shape_.d_head});
    if (memory.defined()) larger.narrow(3, 0, memory.size(3)).copy_(memory);
    memory = larger;
  }
  memory.view({-1, shape_.d_head}).index_copy_(0, rows_, keys_and_values.flatten(0, 1));
}

Tensor CachedAttention::attend(const Tensor& queries, const Tensor& sinks, const Tensor& memory) const {
  const at::NoTF32Guard in_fp32;
  const Index sharers = shape_.heads / shape_.kv_heads;
  // The heads that share their keys are more rows of one product, so that no key is copied.
  const Tensor grouped = queries.new_zeros({sequences_ * longest_, shape_.heads, shape_.d_head})
                             .index_copy_(0, slots_, queries)
                             .unflatten(0, {sequences_, longest_})
                             .transpose(1, 2)
                             .reshape({sequences_, shape_.kv_heads, sharers * longest_, shape_.d_head});
  const Tensor distances = positions_.repeat({1, sharers})
                               .view({sequences_, 1, -1, 1})
                               .sub(at::arange(seen_.begin, seen_.end, positions_.options()));
  const Tensor bias = queries.new_zeros(distances.sizes())
                          .masked_fill_(distances.lt(0).logical_or_(distances.ge(shape_.window.value_or(seen_.end))),
                                        -std::numeric_limits<float>::infinity());
  const Tensor seen = memory.slice(3, seen_.begin, seen_.end);
  const Tensor own_sinks =
      sinks.defined() ? sinks.repeat_interleave(longest_, 0).view({shape_.kv_heads, -1, 1}) : Tensor();
  return attention_pattern(grouped, seen[0], bias, shape_, own_sinks)
      .matmul(seen[1])
      .view({sequences_, shape_.heads, longest_, shape_.d_head})
      .transpose(1, 2)
      .flatten(0, 1)
      .index_select(0, slots_);
}

}  // namespace mechgraph
