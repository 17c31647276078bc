#include "engine/compute/cpu_attention.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The products are computed in blocks of this many rows by two registers, so that the sums fill eight registers.
constexpr Index block_rows = 4;

Index rounded_up(Index size) {
  return ceil_div(size, 2 * max_lanes) * 2 * max_lanes;
}

/// c [block_rows, columns] = a [block_rows, inner] b [inner, columns]. c has the stride of b.
void multiply_block(const float* a, Index a_stride, const float* b, Index stride, Index inner, Index columns,
                    float* c) {
  vectorized([=](auto lanes) {
    for (Index first = 0; first < columns; first += 2 * lanes) {
      std::array<Floats<lanes>, 2 * block_rows> sums{};
      for (Index k = 0; k < inner; ++k) {
        Floats<lanes> left;
        Floats<lanes> right;
        std::memcpy(&left, b + k * stride + first, sizeof left);
        std::memcpy(&right, b + k * stride + first + lanes, sizeof right);
#pragma GCC unroll 4
        for (Index row = 0; row < block_rows; ++row) {
          sums[2 * row] += a[row * a_stride + k] * left;
          sums[2 * row + 1] += a[row * a_stride + k] * right;
        }
      }
#pragma GCC unroll 8
      for (Index i = 0; i < 2 * block_rows; ++i)
        std::memcpy(c + i / 2 * stride + first + i % 2 * lanes, &sums[i], sizeof sums[i]);
    }
  });
}

/// cap x tanh(s / cap)
void cap_scores(float* scores, Index size, float cap) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (Index i = 0; i < size; ++i) {
      const float decay = simd_exp(-2 * std::abs(scores[i]) / cap);
      scores[i] = std::copysign(cap * (1 - decay) / (1 + decay), scores[i]);
    }
  });
}

template <typename Operand>
void store_row(const float* from, Index size, Operand* to) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (Index i = 0; i < size; ++i) to[i] = from[i];
  });
}

/// One thread's attention, a head of a sequence at a time. oneDNN would compile a kernel for each length, and its plain
/// sgemm is reference code in some builds.
class HeadAttention {
 public:
  HeadAttention(const AttentionShape& shape, Index longest)
      : shape_(shape),
        d_head_(shape.d_head),
        width_(rounded_up(d_head_)),
        length_(rounded_up(longest) + max_lanes),  // not a power of two, which would thrash the cache
        queries_(block_rows * d_head_),
        keys_(d_head_ * length_),
        values_(length_ * width_),
        scores_(block_rows * length_),
        mixed_(block_rows * width_) {}

  /// `qkv` and `out` point to the sequence's first row. `sink` is the head's, or null.
  template <typename Operand>
  void apply(const float* qkv, Index tokens, Index head, const float* sink, Operand* out) {
    const auto scale = static_cast<float>(shape_.scale);
    const Index stride = (shape_.heads + 2 * shape_.kv_heads) * d_head_;
    const Index key = shape_.heads + head * shape_.kv_heads / shape_.heads;
    for (Index first = 0; first < tokens; first += block_rows) {
      const Index end = std::min(first + block_rows, tokens);
      for (Index token = first; token < end; ++token) {
        const float* const row = qkv + token * stride;
        if (token + 2 * block_rows < tokens)
          prefetch(row + 2 * block_rows * stride, {head, key, key + shape_.kv_heads});
        std::copy_n(row + head * d_head_, d_head_, &queries_[(token - first) * d_head_]);
        for (Index i = 0; i < d_head_; ++i) keys_[i * length_ + token] = scale * row[key * d_head_ + i];
        std::copy_n(row + (key + shape_.kv_heads) * d_head_, d_head_, &values_[token * width_]);
      }
      const Index start = shape_.first_seen(first) / (2 * max_lanes) * (2 * max_lanes);
      multiply_block(queries_.data(), d_head_, &keys_[start], length_, d_head_, end - start, &scores_[start]);
      for (Index token = first; token < end; ++token) {
        const Index seen = shape_.first_seen(token);
        float* const scores = &scores_[(token - first) * length_ + seen];
        std::fill(scores - (seen - start), scores, 0.0F);
        if (const std::optional<double> cap = shape_.cap)
          cap_scores(scores, token + 1 - seen, static_cast<float>(*cap));
        causal_softmax(scores, token + 1 - seen, end - seen, sink);
      }
      multiply_block(&scores_[start], length_, &values_[start * width_], width_, end - start, d_head_, mixed_.data());
      for (Index token = first; token < end; ++token)
        store_row(&mixed_[(token - first) * width_], d_head_, out + (token * shape_.heads + head) * d_head_);
    }
  }

 private:
  /// A head's parts of consecutive rows lie too far apart for the hardware to fetch them ahead.
  void prefetch(const float* row, const std::array<Index, 3>& heads) const {
    for (const Index head : heads) {
      for (Index i = 0; i < d_head_; i += max_lanes) __builtin_prefetch(row + head * d_head_ + i);
    }
  }

  AttentionShape shape_;
  Index d_head_, width_, length_;
  /// The keys are transposed. What lies past the current block is stale, and reaches no output.
  std::vector<float> queries_, keys_, values_, scores_, mixed_;
};

template <typename Operand>
void attend_all(const AttentionShape& shape, const std::vector<Index>& offsets, const Tensor& qkv, const Tensor& sinks,
                Operand* out) {
  Index longest = 0;
  for (std::size_t s = 1; s < offsets.size(); ++s) longest = std::max(longest, offsets[s] - offsets[s - 1]);
  const Index tasks = (std::ssize(offsets) - 1) * shape.heads;
  const auto* const source = qkv.data_ptr<float>();
  const float* const sink = sinks.defined() ? sinks.data_ptr<float>() : nullptr;
#pragma omp parallel
  {
    HeadAttention head(shape, longest);
#pragma omp for schedule(dynamic, 4)
    for (Index task = 0; task < tasks; ++task) {
      const Index first = offsets[task / shape.heads];
      head.apply(source + first * qkv.stride(0), offsets[task / shape.heads + 1] - first, task % shape.heads,
                 sink == nullptr ? nullptr : sink + task % shape.heads, out + first * shape.heads * shape.d_head);
    }
  }
}

}  // namespace

void causal_softmax(float* scores, Index visible, Index size, const float* sink) {
  vectorized([=](auto /*lanes*/) {
    float largest = sink == nullptr ? scores[0] : *sink;
#pragma omp simd reduction(max : largest)
    for (Index i = 0; i < visible; ++i) largest = scores[i] > largest ? scores[i] : largest;
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < visible; ++i) {
      scores[i] = simd_exp(scores[i] - largest);
      total += scores[i];
    }
    if (sink != nullptr) total += simd_exp(*sink - largest);
    const float scale = 1 / total;
#pragma omp simd
    for (Index i = 0; i < size; ++i) scores[i] = i < visible ? scores[i] * scale : 0;
  });
}

FusedAttention cpu_attention(const AttentionShape& shape, const std::vector<Index>& offsets) {
  return [shape, offsets](const Tensor& qkv, const Tensor& sinks, const Tensor& out) {
    if (out.scalar_type() == at::kFloat) {
      attend_all(shape, offsets, qkv, sinks, out.data_ptr<float>());
    } else {
      attend_all(shape, offsets, qkv, sinks, out.data_ptr<at::BFloat16>());
    }
  };
}

}  // namespace mechgraph
