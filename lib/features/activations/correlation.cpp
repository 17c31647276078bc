#include "features/activations/correlation.hpp"

#include <algorithm>
#include <cmath>

#include "base/progress.hpp"

namespace mechgraph {
namespace {

/// The sums of one side's rounded values, and of their squares.
class Moments {
 public:
  explicit Moments(const std::vector<float>& peaks) : sums_(peaks.size()), squares_(peaks.size()) {
    for (const float peak : peaks) scales_.push_back(peak == 0 ? 0 : 65'536 / std::abs(double{peak}));
  }

  Index rounded(const Activation& activation) const {
    return static_cast<Index>(std::clamp(activation.value * scales_[activation.feature], -0x1p22, 0x1p22) +
                              std::copysign(0.5, activation.value));
  }

  /// Returns the rounded value.
  Index add(const Activation& activation) {
    const Index value = rounded(activation);
    sums_[activation.feature] += value;
    squares_[activation.feature] += value * value;
    return value;
  }

  /// Collective.
  void sum_over(const Communicator& comm) {
    comm.sum_in_place(sums_);
    comm.sum_in_place(squares_);
  }

  long double sum(Index feature) const { return sums_[feature]; }
  /// The variance, times the square of the number of positions.
  long double spread(Index feature, long double positions) const {
    return positions * squares_[feature] - sum(feature) * sum(feature);
  }

 private:
  std::vector<double> scales_;
  std::vector<Index> sums_, squares_;
};

struct Products {
  void add(const SparseCodes& codes_a, const SparseCodes& codes_b, const Ragged<FeatureId>& partners) {
    for (Index token = 0; token < codes_a.rows(); ++token) {
      for (const Activation& activation : codes_b[token])
        dense[activation.feature] = static_cast<std::int32_t>(of_b.add(activation));
      for (const Activation& activation : codes_a[token]) {
        const Index value = of_a.add(activation);
        const Range pairs = partners.range(activation.feature);
        for (Index pair = pairs.begin; pair < pairs.end; ++pair) sums[pair] += value * dense[partners.values[pair]];
      }
      for (const Activation& activation : codes_b[token]) dense[activation.feature] = 0;
    }
  }

  Moments of_a, of_b;
  /// By pair.
  std::vector<Index> sums;
  /// Scratch space: one token's values of side b by feature, and 0 elsewhere.
  std::vector<std::int32_t> dense;
};

}  // namespace

std::optional<std::vector<float>> correlate(const Communicator& comm, const Correlated& a, const Correlated& b,
                                            const std::vector<FeaturePair>& pairs) {
  const Index tokens = a.activations->tokens();
  if (tokens != b.activations->tokens()) return std::nullopt;
  Ragged<FeatureId> partners{.values = column(pairs, &FeaturePair::b)};
  for (Index feature = 0; feature < std::ssize(a.peaks); ++feature)
    partners.offsets.push_back(std::ranges::upper_bound(pairs, feature, {}, &FeaturePair::a) - pairs.begin());
  const Index stretch = std::min(a.activations->stretch(), b.activations->stretch());
  Products products{Moments(a.peaks), Moments(b.peaks), std::vector<Index>(partners.total()),
                    std::vector<std::int32_t>(b.peaks.size())};
  Progress progress("correlations", "tokens", tokens);
  for (Index first = 0; first < tokens; first += stretch * comm.size()) {
    comm.stop_if_requested();
    const Index begin = first + stretch * comm.rank();
    const Range mine{std::min(begin, tokens), std::min(begin + stretch, tokens)};
    bool is_same_text = true;
    comm.agree([&] {
      const SparseCodes codes = a.activations->read_codes(mine);
      if (a.activations == b.activations) {
        products.add(codes, codes, partners);
        return;
      }
      is_same_text = a.activations->read_tokens(mine).tokens == b.activations->read_tokens(mine).tokens;
      products.add(codes, b.activations->read_codes(mine), partners);
    });
    if (comm.any(!is_same_text)) return std::nullopt;
    progress.update(first);
  }
  products.of_a.sum_over(comm);
  products.of_b.sum_over(comm);
  comm.sum_in_place(products.sums);

  std::vector<float> correlations;
  const long double positions = tokens;
  for (const auto [feature, partner] : pairs) {
    const long double together =
        positions * products.sums[correlations.size()] - products.of_a.sum(feature) * products.of_b.sum(partner);
    correlations.push_back(static_cast<float>(
        together / std::sqrt(products.of_a.spread(feature, positions) * products.of_b.spread(partner, positions))));
  }
  return correlations;
}

}  // namespace mechgraph
