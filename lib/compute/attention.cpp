#include "compute/attention.hpp"

#include <ATen/ops/scaled_dot_product_attention.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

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

/// cap x tanh(s / cap)
MECHGRAPH_SIMD void cap_scores(float* scores, Index size, float cap) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    const float decay = simd_exp(-2 * std::abs(scores[i]) / cap);
    scores[i] = std::copysign(cap * (1 - decay) / (1 + decay), scores[i]);
  }
}

/// One thread's attention, a head of a sequence at a time. oneDNN would compile a kernel for each length, and its plain
/// sgemm is reference code in some builds.
class HeadAttention {
 public:
  HeadAttention(const Architecture& model, Index longest)
      : model_(&model),
        d_head_(model.d_head),
        width_(rounded_up(d_head_)),
        length_(rounded_up(longest) + simd_lanes),  // not a power of two, which would thrash the cache
        queries_(block_rows * d_head_),
        keys_(d_head_ * length_),
        values_(length_ * width_),
        scores_(block_rows * length_),
        mixed_(block_rows * width_) {}

  /// `qkv` and `out` point to the sequence's first row.
  void apply(const float* qkv, Index tokens, Index head, float* out) {
    const auto scale = static_cast<float>(model_->attention_scale);
    const Index key = model_->heads + head * model_->kv_heads / model_->heads;
    for (Index first = 0; first < tokens; first += block_rows) {
      const Index end = std::min(first + block_rows, tokens);
      for (Index token = first; token < end; ++token) {
        const float* const row = qkv + token * model_->qkv_heads() * d_head_;
        std::copy_n(row + head * d_head_, d_head_, &queries_[(token - first) * d_head_]);
        for (Index i = 0; i < d_head_; ++i) keys_[i * length_ + token] = scale * row[key * d_head_ + i];
        std::copy_n(row + (key + model_->kv_heads) * d_head_, d_head_, &values_[token * width_]);
      }
      multiply_block(queries_.data(), d_head_, keys_.data(), length_, d_head_, end, scores_.data());
      for (Index token = first; token < end; ++token) {
        float* const scores = &scores_[(token - first) * length_];
        if (const std::optional<double> cap = model_->attention_cap)
          cap_scores(scores, token + 1, static_cast<float>(*cap));
        causal_softmax(scores, token + 1, end);
      }
      multiply_block(scores_.data(), length_, values_.data(), width_, end, d_head_, mixed_.data());
      for (Index token = first; token < end; ++token)
        std::copy_n(&mixed_[(token - first) * width_], d_head_, out + (token * model_->heads + head) * d_head_);
    }
  }

 private:
  const Architecture* model_;
  Index d_head_, width_, length_;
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

PackedAttention::PackedAttention(const Architecture& architecture, std::vector<Index> offsets, const Device& device)
    : model_(&architecture), offsets_(std::move(offsets)) {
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
  const Index heads = model_->heads;
  const Index tasks = (std::ssize(offsets_) - 1) * heads;
  auto* const source = qkv.data_ptr<float>();
  auto* const target = out.data_ptr<float>();
#pragma omp parallel
  {
    HeadAttention head(*model_, longest_);
#pragma omp for schedule(dynamic, 4)
    for (Index task = 0; task < tasks; ++task) {
      const Index first = offsets_[task / heads];
      head.apply(source + first * qkv.stride(0), offsets_[task / heads + 1] - first, task % heads,
                 target + first * out.stride(0));
    }
  }
}

void PackedAttention::apply_padded(const Tensor& qkv, const Tensor& out) const {
  const Index sequences = std::ssize(offsets_) - 1;
  const Tensor padded = qkv.new_zeros({sequences * longest_, qkv.size(1), qkv.size(2)})
                            .index_copy_(0, slots_, qkv)
                            .unflatten(0, {sequences, longest_})
                            .transpose(1, 2);  // [sequences, heads + 2 kv_heads, longest, d_head]
  const Tensor queries = padded.narrow(1, 0, model_->heads);
  const std::vector<Tensor> kv =
      padded.slice(1, model_->heads).repeat_interleave(model_->heads / model_->kv_heads, 1).chunk(2, 1);
  Tensor mixed;
  if (const std::optional<double> cap = model_->attention_cap) {
    const Tensor future = qkv.new_full({longest_, longest_}, -std::numeric_limits<float>::infinity()).triu(1);
    mixed = queries.matmul(kv[0].mT())
                .mul_(model_->attention_scale / *cap)
                .tanh_()
                .mul_(*cap)
                .add_(future)
                .softmax(-1)
                .matmul(kv[1]);
  } else {
    mixed = at::scaled_dot_product_attention(queries, kv[0], kv[1], {}, 0, /*is_causal=*/true, model_->attention_scale);
  }
  out.copy_(mixed.transpose(1, 2).flatten(0, 1).index_select(0, slots_));
}

}  // namespace mechgraph
