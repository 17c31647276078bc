#include "engine/compute/cpu_attention.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The products are computed in tiles of this many rows by two registers, so that the sums fill twelve registers.
constexpr Index tile_queries = 6;
/// These queries take each panel of keys while it is in the level 1 cache.
constexpr Index block_queries = 4 * tile_queries;

Index rounded_up(Index size) {
  return ceil_div(size, 2 * max_lanes) * 2 * max_lanes;
}

/// c [tile_queries, 2 Lanes] = a [tile_queries, inner] panel [inner, 2 Lanes]. Call it through `vectorized`.
template <Index Lanes>
void multiply_tile(const float* a, Index a_stride, const float* panel, Index inner, float* c, Index c_stride) {
  std::array<Floats<Lanes>, 2 * tile_queries> sums{};
#pragma GCC unroll 2
  for (Index k = 0; k < inner; ++k) {
    Floats<Lanes> left;
    Floats<Lanes> right;
    std::memcpy(&left, panel + 2 * Lanes * k, sizeof left);
    std::memcpy(&right, panel + 2 * Lanes * k + Lanes, sizeof right);
#pragma GCC unroll 6
    for (Index row = 0; row < tile_queries; ++row) {
      sums[2 * row] += a[row * a_stride + k] * left;
      sums[2 * row + 1] += a[row * a_stride + k] * right;
    }
  }
#pragma GCC unroll 12
  for (Index i = 0; i < 2 * tile_queries; ++i) {
    const Floats<Lanes> sum = sums[i];
    std::memcpy(c + i / 2 * c_stride + i % 2 * Lanes, &sum, sizeof sum);
  }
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

/// One thread's attention, a head of a sequence at a time. oneDNN would compile a kernel for each length, and its plain
/// sgemm is reference code in some builds.
class HeadAttention {
 public:
  HeadAttention(const AttentionShape& shape, Index longest)
      : shape_(shape),
        d_head_(shape.d_head),
        width_(rounded_up(d_head_)),
        length_(rounded_up(longest) + max_lanes),  // not a power of two, which would thrash the cache
        queries_(block_queries * d_head_),
        keys_(d_head_ * length_),
        values_(length_ * width_),
        scores_(block_queries * length_),
        mixed_(block_queries * width_) {}

  /// `qkv` and `out` point to the sequence's first row. `sink` is the head's, or null.
  template <typename Operand>
  void apply(const float* qkv, Index tokens, Index head, const float* sink, Operand* out) {
    for (Index first = 0; first < tokens; first += block_queries) {
      const Range block{first, std::min(first + block_queries, tokens)};
      const Index start = shape_.first_seen(first) / (2 * max_lanes) * (2 * max_lanes);
      take_rows(qkv, block, tokens, head);
      score(block, start);
      for (Index token = first; token < block.end; ++token) {
        const Index seen = shape_.first_seen(token);
        float* const scores = &scores_[(token - first) * length_ + seen];
        std::fill(scores - (seen - start), scores, 0.0F);
        if (const std::optional<double> cap = shape_.cap)
          cap_scores(scores, token + 1 - seen, static_cast<float>(*cap));
        causal_softmax(scores, token + 1 - seen, end_of_tile(block, token - first) - seen, sink);
      }
      mix(block, start);
      for (Index token = first; token < block.end; ++token)
        std::copy_n(&mixed_[(token - first) * width_], d_head_, out + (token * shape_.heads + head) * d_head_);
    }
  }

 private:
  /// The token after the tile that has this row of the block.
  static Index end_of_tile(Range block, Index row) {
    return std::min(block.begin + (row / tile_queries + 1) * tile_queries, block.end);
  }

  void take_rows(const float* qkv, Range block, Index tokens, Index head) {
    const auto scale = static_cast<float>(shape_.scale);
    const Index stride = (shape_.heads + 2 * shape_.kv_heads) * d_head_;
    const Index key = shape_.heads + head * shape_.kv_heads / shape_.heads;
    vectorized([=, this](auto lanes) {
      constexpr Index panel = 2 * lanes;
      for (Index token = block.begin; token < block.end; ++token) {
        const float* const row = qkv + token * stride;
        if (token + 8 < tokens) prefetch(row + 8 * stride, {head, key, key + shape_.kv_heads});
        std::copy_n(row + head * d_head_, d_head_, &queries_[(token - block.begin) * d_head_]);
        float* const keys = &keys_[token / panel * panel * d_head_ + token % panel];
        for (Index i = 0; i < d_head_; ++i) keys[i * panel] = scale * row[key * d_head_ + i];
        const float* const value = row + (key + shape_.kv_heads) * d_head_;
        for (Index i = 0; i < d_head_; i += panel) {
          float* const place = &values_[i * length_ + token * panel];
          // A copy of a fixed size needs no call.
          if (i + panel <= d_head_) {
            std::memcpy(place, value + i, panel * sizeof(float));
          } else {
            std::copy(value + i, value + d_head_, place);
          }
        }
      }
    });
  }

  void score(Range block, Index start) {
    vectorized([=, this](auto lanes) {
      for (Index key = start; key < block.end; key += 2 * lanes) {
        for (Index row = 0; row < block.size(); row += tile_queries) {
          if (key < end_of_tile(block, row))
            multiply_tile<lanes>(&queries_[row * d_head_], d_head_, &keys_[key * d_head_], d_head_,
                                 &scores_[row * length_ + key], length_);
        }
      }
    });
  }

  void mix(Range block, Index start) {
    vectorized([=, this](auto lanes) {
      for (Index i = 0; i < d_head_; i += 2 * lanes) {
        for (Index row = 0; row < block.size(); row += tile_queries) {
          multiply_tile<lanes>(&scores_[row * length_ + start], length_, &values_[i * length_ + start * 2 * lanes],
                               end_of_tile(block, row) - start, &mixed_[row * width_ + i], width_);
        }
      }
    });
  }

  /// A head's parts of consecutive rows lie too far apart for the hardware to fetch them ahead.
  void prefetch(const float* row, const std::array<Index, 3>& heads) const {
    for (const Index head : heads) {
      for (Index i = 0; i < d_head_; i += max_lanes) __builtin_prefetch(row + head * d_head_ + i);
    }
  }

  AttentionShape shape_;
  Index d_head_, width_, length_;
  /// Keys and values lie in panels that are two registers wide, of tokens and of dimensions. What lies past the current
  /// block is stale, and reaches no output.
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
#pragma omp for schedule(dynamic)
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
