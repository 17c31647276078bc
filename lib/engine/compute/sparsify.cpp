#include "engine/compute/sparsify.hpp"

#include <array>
#include <bit>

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

/// Of two activations with positive values, the stronger has the larger key, and on a tie the lower id.
[[gnu::always_inline]] inline std::int64_t key_of(const Activation& activation) {
  return std::bit_cast<std::int64_t>(activation) ^ 0xFFFF'FFFF;
}

/// A key that exactly `k` of the candidates reach. Bisection counts in vectors, and so is several times as fast as
/// std::nth_element, whose branches cannot be predicted.
std::int64_t key_reached_by(Index k, std::span<const Activation> candidates) {
  return vectorized([=](auto /*lanes*/) {
    std::int64_t low = key_of(candidates.front());
    std::int64_t high = low;
    for (const Activation& candidate : candidates) {
      low = std::min(low, key_of(candidate));
      high = std::max(high, key_of(candidate));
    }
    for (Index above_low = std::ssize(candidates); above_low > k;) {
      const std::int64_t middle = low + (high - low + 1) / 2;
      Index above = 0;
      for (const Activation& candidate : candidates) above += key_of(candidate) >= middle ? 1 : 0;
      high = above < k ? middle - 1 : high;
      low = above < k ? low : middle;
      above_low = above < k ? above_low : above;
    }
    return low;
  });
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
  const std::int64_t least = key_reached_by(*top_k_, candidates_);
  auto kept = candidates_.begin();
  for (const Activation candidate : candidates_) {
    *kept = candidate;
    kept += key_of(candidate) >= least ? 1 : 0;
  }
  candidates_.resize(*top_k_);
  threshold_ = std::ranges::min(candidates_, {}, &Activation::value).value;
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
