#include "model/attention.hpp"

#include <ATen/ops/scaled_dot_product_attention.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The products are computed in blocks of so many rows and columns, which fill eight registers.
constexpr Index block_rows = 4;
constexpr Index block_columns = Index{2} * simd_lanes;

Index rounded_up(Index size) {
  return ceil_div(size, block_columns) * block_columns;
}

/// c [block_rows, columns] = a [block_rows, inner] b [inner, columns]. c has the stride of b.
MECHGRAPH_SIMD void multiply_block(const float* a, Index a_stride, const float* b, Index stride, Index inner,
                                   Index columns, float* c) {
  for (Index first = 0; first < columns; first += block_columns) {
    std::array<Floats, 2 * block_rows> sums{};
    for (Index k = 0; k < inner; ++k) {
      Floats left;
      Floats right;
      std::memcpy(&left, b + k * stride + first, sizeof left);
      std::memcpy(&right, b + k * stride + first + simd_lanes, sizeof right);
#pragma GCC unroll 4
      for (Index row = 0; row < block_rows; ++row) {
        sums[2 * row] += a[row * a_stride + k] * left;
        sums[2 * row + 1] += a[row * a_stride + k] * right;
      }
    }
#pragma GCC unroll 8
    for (Index i = 0; i < 2 * block_rows; ++i)
      std::memcpy(c + i / 2 * stride + first + i % 2 * simd_lanes, &sums[i], sizeof(Floats));
  }
}

/// One thread's attention, a head of a sequence at a time. oneDNN would compile a kernel for each length, and its plain
/// sgemm is reference code in some builds.
class HeadAttention {
 public:
  HeadAttention(Index longest, Index d_head, Index d_model)
      : d_head_(d_head),
        d_model_(d_model),
        width_(rounded_up(d_head)),
        length_(rounded_up(longest) + simd_lanes),  // not a power of two, which would thrash the cache
        queries_(block_rows * d_head),
        keys_(d_head * length_),
        values_(length_ * width_),
        scores_(block_rows * length_),
        mixed_(block_rows * width_) {}

  /// `qkv` and `out` point to the head's columns in the sequence's first row.
  void apply(const float* qkv, Index tokens, float* out) {
    const float scale = 1 / std::sqrt(static_cast<float>(d_head_));
    for (Index first = 0; first < tokens; first += block_rows) {
      const Index end = std::min(first + block_rows, tokens);
      for (Index token = first; token < end; ++token) {
        const float* const row = qkv + token * 3 * d_model_;
        std::copy_n(row, d_head_, &queries_[(token - first) * d_head_]);
        for (Index i = 0; i < d_head_; ++i) keys_[i * length_ + token] = scale * row[d_model_ + i];
        std::copy_n(row + 2 * d_model_, d_head_, &values_[token * width_]);
      }
      multiply_block(queries_.data(), d_head_, keys_.data(), length_, d_head_, end, scores_.data());
      for (Index token = first; token < end; ++token)
        causal_softmax(&scores_[(token - first) * length_], token + 1, end);
      multiply_block(scores_.data(), length_, values_.data(), width_, end, d_head_, mixed_.data());
      for (Index token = first; token < end; ++token)
        std::copy_n(&mixed_[(token - first) * width_], d_head_, out + token * d_model_);
    }
  }

 private:
  Index d_head_, d_model_, width_, length_;
  /// The keys are transposed. What lies past the current block is stale, and reaches no output.
  std::vector<float> queries_, keys_, values_, scores_, mixed_;
};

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
    HeadAttention head(longest_, d_head, d_model);
#pragma omp for schedule(dynamic, 4)
    for (Index task = 0; task < tasks; ++task) {
      const Index first = offsets_[task / heads];
      const Index column = task % heads * d_head;
      head.apply(source + first * 3 * d_model + column, offsets_[task / heads + 1] - first,
                 target + first * d_model + column);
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
