#include "compute/sparsify.hpp"

#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/zeros_like.h>

#include <array>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

constexpr Index lanes = 64;

/// Bit i says whether values[i] exceeds the threshold.
[[gnu::always_inline]] inline std::uint64_t exceeding(const float* values, float threshold) {
  std::array<std::uint32_t, 2> halves{};
  for (std::size_t half = 0; half < 2; ++half) {
    std::uint32_t bits = 0;
#pragma omp simd reduction(| : bits)
    for (unsigned i = 0; i < 32; ++i) bits |= (values[32 * half + i] > threshold ? 1U : 0U) << i;
    halves[half] = bits;
  }
  return halves[0] | std::uint64_t{halves[1]} << 32;
}

SparseCodes sparsify_on_device(const Tensor& preactivations, std::optional<Index> top_k) {
  Tensor dense = preactivations;
  if (top_k) {
    const auto [values, features] = preactivations.topk(*top_k, 1);
    dense = at::zeros_like(preactivations).scatter_(1, features, values);
  }
  const Tensor active = dense.gt(0);
  const auto features = to_vector<FeatureId>(active.nonzero().select(1, 1));
  const auto values = to_vector<float>(dense.masked_select(active));
  SparseCodes codes;
  for (std::size_t i = 0; i < values.size(); ++i) codes.values.push_back({features[i], values[i]});
  for (const Index end : to_vector<Index>(active.sum(1).cumsum(0))) codes.offsets.push_back(end);
  return codes;
}

}  // namespace

// Nearly all values fail, so they are tested many at a time.
MECHGRAPH_SIMD void add_exceeding(std::span<const float> values, FeatureId first, float threshold,
                                  std::vector<Activation>& found) {
  const auto add = [&](Index i) { found.push_back({static_cast<FeatureId>(first + i), values[i]}); };
  Index at = 0;
  for (; at + lanes <= std::ssize(values); at += lanes) {
    for (std::uint64_t bits = exceeding(&values[at], threshold); bits != 0; bits &= bits - 1) {
      add(at + std::countr_zero(bits));
    }
  }
  for (; at < std::ssize(values); ++at) {
    if (values[at] > threshold) add(at);
  }
}

void TokenSparsifier::add(std::span<const float> tile, FeatureId first) {
  add_exceeding(tile, first, threshold_, candidates_);
  if (top_k_ && std::ssize(candidates_) >= 2 * *top_k_) keep_top_k();
}

void TokenSparsifier::add(std::span<const Activation> candidates) {
  std::ranges::copy_if(candidates, std::back_inserter(candidates_), [](const Activation& a) { return a.value > 0; });
  keep_top_k();
}

void TokenSparsifier::keep_top_k() {
  if (!top_k_ || std::ssize(candidates_) < *top_k_) return;
  const auto last = candidates_.begin() + *top_k_ - 1;
  std::ranges::nth_element(candidates_, last, [](const Activation& a, const Activation& b) {
    return a.value != b.value ? a.value > b.value : a.feature < b.feature;
  });
  threshold_ = last->value;
  candidates_.resize(*top_k_);
}

void TokenSparsifier::finish(SparseCodes& codes) {
  keep_top_k();
  if (top_k_) std::ranges::sort(candidates_, {}, &Activation::feature);
  codes.push_back(candidates_);
}

SparseCodes sparsify(const Tensor& preactivations, std::optional<Index> top_k, const Device& device) {
  if (!device.is_tuned()) return sparsify_on_device(preactivations, top_k);
  constexpr Index tile = 256;
  const Index width = preactivations.size(1);
  const std::span<const float> all = elements<float>(preactivations);
  std::vector<SparseCodes> rows(preactivations.size(0));
#pragma omp parallel for
  for (Index row = 0; row < preactivations.size(0); ++row) {
    TokenSparsifier token(top_k);
    for (Index first = 0; first < width; first += tile) {
      token.add(all.subspan(row * width + first, std::min(tile, width - first)), static_cast<FeatureId>(first));
    }
    token.finish(rows[row]);
  }
  SparseCodes codes;
  for (const SparseCodes& row : rows) codes.append(row);
  return codes;
}

CodeMatrix::CodeMatrix(const SparseCodes& codes, const Device& device)
    : offsets(to_tensor(codes.offsets, device)), values(to_tensor(column(codes.values, &Activation::value), device)) {
  const std::vector<FeatureId> ids = column(codes.values, &Activation::feature);
  features = to_tensor(std::vector<Index>(ids.begin(), ids.end()), device);
}

Tensor CodeMatrix::times(const Tensor& rows) const {
  return sum_rows(rows, features, offsets, values);
}

Tensor sum_rows(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights) {
  return std::get<0>(at::embedding_bag(rows, indices, offsets, /*scale_grad_by_freq=*/false, /*mode=*/0,
                                       /*sparse=*/false, weights, /*include_last_offset=*/true));
}

}  // namespace mechgraph
