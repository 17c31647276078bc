#include "model/attention.hpp"

#include <ATen/ops/scaled_dot_product_attention.h>

#include <cmath>

#include "base/simd.hpp"
#include "model/onednn.hpp"

namespace mechgraph {
namespace {

/// Queries go in blocks, each against the keys up to its end, which skips most of what the mask would discard.
constexpr Index query_block = 48;

/// One head of one sequence. `scores` has room for query_block x length.
void attend(MatrixView q, MatrixView k, MatrixView v, MatrixView out, Index length, Index d_head, float* scores) {
  const float scale = 1 / std::sqrt(static_cast<float>(d_head));
  for (Index first = 0; first < length; first += query_block) {
    const Index rows = std::min(query_block, length - first);
    const Index keys = first + rows;
    small_multiply(rows, keys, d_head, scale, q.from_row(first), k.t(), 0, {scores, keys});
    for (Index row = 0; row < rows; ++row) causal_softmax(scores + row * keys, first + row + 1, keys);
    small_multiply(rows, d_head, keys, 1, {scores, keys}, v, 0, out.from_row(first));
  }
}

}  // namespace

MECHGRAPH_SIMD void causal_softmax(float* scores, Index visible, Index size) {
  float largest = scores[0];
#pragma omp simd reduction(max : largest)
  for (Index i = 0; i < visible; ++i) largest = scores[i] > largest ? scores[i] : largest;
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (Index i = 0; i < visible; ++i) {
    scores[i] = simd_exp(scores[i] - largest);
    total += scores[i];
  }
  const float scale = 1 / total;
#pragma omp simd
  for (Index i = 0; i < size; ++i) scores[i] = i < visible ? scores[i] * scale : 0;
}

PackedAttention::PackedAttention(std::vector<Index> offsets, const Device& device) : offsets_(std::move(offsets)) {
  for (std::size_t s = 1; s < offsets_.size(); ++s) longest_ = std::max(longest_, offsets_[s] - offsets_[s - 1]);
  if (device.is_tuned()) return;
  std::vector<Index> slots;
  for (Index s = 0; s + 1 < std::ssize(offsets_); ++s) {
    for (Index i = 0; i < offsets_[s + 1] - offsets_[s]; ++i) slots.push_back(s * longest_ + i);
  }
  slots_ = to_tensor(slots, device);
}

void PackedAttention::apply(const Tensor& qkv, const Tensor& out) const {
  if (slots_.defined()) {
    apply_padded(qkv, out);
  } else if (out.scalar_type() == at::kFloat) {
    apply_tuned(qkv, out);
  } else {
    const Tensor wide = qkv.new_empty(out.sizes());
    apply_tuned(qkv, wide);
    out.copy_(wide);
  }
}

void PackedAttention::apply_tuned(const Tensor& qkv, const Tensor& out) const {
  const Index heads = qkv.size(2);
  const Index d_head = qkv.size(3);
  const Index d_model = heads * d_head;
  const Index tasks = (std::ssize(offsets_) - 1) * heads;
  auto* const source = qkv.data_ptr<float>();
  auto* const target = out.data_ptr<float>();
#pragma omp parallel
  {
    std::vector<float> scores(query_block * longest_);
#pragma omp for schedule(dynamic, 4)
    for (Index task = 0; task < tasks; ++task) {
      const Index first = offsets_[task / heads];
      const Index column = task % heads * d_head;
      float* const q = source + first * 3 * d_model + column;
      attend({q, 3 * d_model}, {q + d_model, 3 * d_model}, {q + 2 * d_model, 3 * d_model},
             {target + first * d_model + column, d_model}, offsets_[task / heads + 1] - first, d_head, scores.data());
    }
  }
}

void PackedAttention::apply_padded(const Tensor& qkv, const Tensor& out) const {
  const Index sequences = std::ssize(offsets_) - 1;
  const Tensor padded = qkv.new_zeros({sequences * longest_, 3, qkv.size(2), qkv.size(3)})
                            .index_copy_(0, slots_, qkv)
                            .unflatten(0, {sequences, longest_})
                            .permute({2, 0, 3, 1, 4});  // [3, sequences, heads, longest, d_head]
  const Tensor mixed = at::scaled_dot_product_attention(padded[0], padded[1], padded[2], {}, 0, /*is_causal=*/true);
  out.copy_(mixed.transpose(1, 2).flatten(0, 1).index_select(0, slots_));
}

}  // namespace mechgraph
