#include "engine/compute/sparsify.hpp"

#include <array>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

constexpr Index stretch = 64;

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

}  // namespace

// Nearly all values fail, so they are tested many at a time.
void add_exceeding(std::span<const float> values, FeatureId first, float threshold, std::vector<Activation>& found) {
  vectorized([=, &found](auto /*lanes*/) {
    const auto add = [&](Index i) { found.push_back({static_cast<FeatureId>(first + i), values[i]}); };
    Index at = 0;
    for (; at + stretch <= std::ssize(values); at += stretch) {
      for (std::uint64_t bits = exceeding(&values[at], threshold); bits != 0; bits &= bits - 1) {
        add(at + std::countr_zero(bits));
      }
    }
    for (; at < std::ssize(values); ++at) {
      if (values[at] > threshold) add(at);
    }
  });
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

SparseCodes sparsify_rows(const Tensor& preactivations, std::optional<Index> top_k) {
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

}  // namespace mechgraph
