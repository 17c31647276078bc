#include "engine/edges/tree_attention.hpp"

#include "base/simd.hpp"
#include "engine/compute/cpu_attention.hpp"

namespace mechgraph {
namespace {

struct Vectors {
  explicit Vectors(const Tensor& matrix) : data(matrix.data_ptr<float>()), size(matrix.size(1)) {}
  float* operator[](Index row) const { return data + row * size; }

  float* data;
  Index size;
};

[[gnu::always_inline]] inline void add_scaled(float factor, const float* from, float* to, Index size) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) to[i] += factor * from[i];
}

/// products[i] = x . matrix[rows[i]]
void products_with(const float* x, Vectors matrix, std::span<const Index> rows, float* products) {
  vectorized([=](auto /*lanes*/) {
    for (std::size_t i = 0; i < rows.size(); ++i) products[i] = simd_dot(x, matrix[rows[i]], matrix.size);
  });
}

/// x += the sum of factors[i] x matrix[rows[i]]
void gather(const float* factors, Vectors matrix, std::span<const Index> rows, float* x) {
  vectorized([=](auto /*lanes*/) {
    for (std::size_t i = 0; i < rows.size(); ++i) add_scaled(factors[i], matrix[rows[i]], x, matrix.size);
  });
}

/// matrix[rows[i]] += factors[i] x
void scatter(const float* factors, const float* x, std::span<const Index> rows, Vectors matrix) {
  vectorized([=](auto /*lanes*/) {
    for (std::size_t i = 0; i < rows.size(); ++i) add_scaled(factors[i], x, matrix[rows[i]], matrix.size);
  });
}

}  // namespace

void attend(const Ragged<Index>& contexts, const AttentionShape& shape, const Tensor& qkv, const Tensor& weights,
            const Tensor& out) {
  const Vectors q(qkv[0]);
  const Vectors k(qkv[1]);
  const Vectors v(qkv[2]);
  const Vectors z(out.zero_());
  auto* const all_weights = weights.data_ptr<float>();
  for (Index row = 0, rows = out.size(0); row < rows; ++row) {
    const Index unseen = shape.first_seen(std::ssize(contexts[row]) - 1);
    const std::span<const Index> context = contexts[row].subspan(unseen);
    float* const p = std::fill_n(all_weights + contexts.offsets[row], unseen, 0.0F);
    products_with(q[row], k, context, p);
    causal_softmax(p, std::ssize(context), std::ssize(context));
    gather(p, v, context, z[row]);
  }
}

void attend_backward(const Ragged<Index>& contexts, const Tensor& qkv, const Tensor& weights, const Tensor& d_out,
                     const Tensor& d_qkv) {
  d_qkv.zero_();
  const Vectors q(qkv[0]);
  const Vectors k(qkv[1]);
  const Vectors v(qkv[2]);
  const Vectors d_q(d_qkv[0]);
  const Vectors d_k(d_qkv[1]);
  const Vectors d_v(d_qkv[2]);
  const Vectors d_z(d_out);
  const auto* const all_weights = weights.data_ptr<float>();
  std::vector<float> d_scores;
  for (Index row = 0, rows = d_out.size(0); row < rows; ++row) {
    const std::span<const Index> context = contexts[row];
    const float* const p = all_weights + contexts.offsets[row];
    d_scores.resize(context.size());
    products_with(d_z[row], v, context, d_scores.data());
    const float mean = simd_dot(p, d_scores.data(), std::ssize(context));
    for (std::size_t i = 0; i < context.size(); ++i) d_scores[i] = p[i] * (d_scores[i] - mean);
    scatter(p, d_z[row], context, d_v);
    scatter(d_scores.data(), q[row], context, d_k);
    gather(d_scores.data(), k, context, d_q[row]);
  }
}

}  // namespace mechgraph
