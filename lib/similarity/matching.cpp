#include "similarity/matching.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/simd.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/facets.hpp"
#include "similarity/kernel.hpp"
#include "similarity/labels.hpp"
#include "similarity/matching_by_search.hpp"

namespace mechgraph {
namespace {

/// Whether, at any place below n, the facets add up to at least `level`.
bool any_reaches(std::span<const float* const> facets, Index n, float level) {
  return vectorized([=](auto lanes) {
    Index i = 0;
    std::array<float, lanes> highest{};
    for (; i + lanes <= n; i += lanes) {
      Floats<lanes> sum{};
      for (const float* facet : facets) {
        Floats<lanes> values;
        std::memcpy(&values, facet + i, sizeof values);
        sum += values;
      }
#pragma omp simd
      for (Index lane = 0; lane < Index{lanes}; ++lane)
        highest[lane] = sum[lane] > highest[lane] ? sum[lane] : highest[lane];
    }
    bool reaches = std::ranges::max(highest) >= level;
    for (; i < n; ++i) {
      float sum = 0;
      for (const float* facet : facets) sum += facet[i];
      reaches |= sum >= level;
    }
    return reaches;
  });
}

/// The candidates are shuffled once. A list of decoys then rotates each facet by its own amount, so that an item's
/// similarities to the decoys are sums of stretches of its similarities to the facets.
class Matcher {
 public:
  Matcher(const FeatureMap& items, Range mine, const FeatureMap& candidates, const std::vector<float>& discounts,
          const NullModel& null)
      : order_(Random(null.seed, "candidates").permutation(candidates.rows())), discounts_(subset(discounts, order_)) {
    std::vector<Index> rows(mine.size());
    std::iota(rows.begin(), rows.end(), mine.begin);
    for (std::int64_t facet = 0, count = facet_count(candidates); facet < count; ++facet) {
      facets_.emplace_back(facet_map(items, rows, facet), facet_map(candidates, order_, facet), Normalization::none);
    }
    Random random(null.seed, "rotations");
    rotations_.resize(null.samples * facets_.size());
    for (Index& rotation : rotations_) rotation = random.below(size());
  }

  /// `rows` count from the first of mine.
  void match(Range rows, std::span<BestMatch> out) const {
    std::vector<std::vector<float>> blocks(facets_.size(), std::vector<float>(rows.size() * size()));
    for (std::size_t f = 0; f < facets_.size(); ++f) facets_[f].compute(rows, blocks[f]);
    std::vector<std::vector<float>> twice(facets_.size(), std::vector<float>(2 * size()));
    for (Index i = 0; i < rows.size(); ++i) {
      for (std::size_t f = 0; f < facets_.size(); ++f) {
        for (const Index at : {Index{0}, size()}) std::copy_n(&blocks[f][i * size()], size(), &twice[f][at]);
      }
      out[i] = best_of(twice);
      out[i].p_value = p_value(twice, out[i].similarity);
    }
  }

 private:
  /// For each facet, an item's similarities to the shuffled candidates, written twice over.
  using FacetRows = std::vector<std::vector<float>>;

  Index size() const { return std::ssize(order_); }

  BestMatch best_of(const FacetRows& rows) const {
    BestMatch best;
    float highest = std::numeric_limits<float>::lowest();
    for (Index place = 0; place < size(); ++place) {
      float sum = 0;
      for (const std::vector<float>& row : rows) sum += row[place];
      const float score = sum - discounts_[place];
      if (sum > 0 && (score > highest || (score == highest && order_[place] < best.item))) {
        highest = score;
        best = {static_cast<std::int32_t>(order_[place]), sum};
      }
    }
    return best;
  }

  double p_value(const FacetRows& rows, float similarity) const {
    std::vector<const float*> decoys(rows.size());
    Index as_good = 1;
    Index samples = 1;
    for (auto rotation = rotations_.begin(); rotation != rotations_.end(); ++samples) {
      for (std::size_t f = 0; f < rows.size(); ++f) decoys[f] = &rows[f][*rotation++];
      if (any_reaches(decoys, size(), similarity)) ++as_good;
    }
    return static_cast<double>(as_good) / samples;
  }

  std::vector<Index> order_;
  std::vector<float> discounts_;  ///< in the order of `order_`
  std::vector<Kernel> facets_;
  std::vector<Index> rotations_;  ///< [samples, facets]
};

/// Collective. For each candidate, half its highest cosine with an item.
std::vector<float> hub_discounts(const Communicator& comm, const FeatureMap& items, const FeatureMap& candidates) {
  const Range mine = BlockPartition{candidates.rows(), comm.size()}.range(comm.rank());
  std::vector<float> discounts(mine.size());
  Kernel(candidates, items).visit_rows(mine, [&](Index row, std::span<const float> values) {
    discounts[row - mine.begin] = std::ranges::max(values) / 2;
  });
  return comm.all_gather(discounts);
}

/// The `suitors`, from the first on, that each bring their sum nearer to the item.
std::vector<std::int32_t> parts_of(std::span<const MapEntry> item, const FeatureMap& candidates,
                                   const std::vector<std::int32_t>& suitors) {
  std::vector<std::int32_t> parts;
  std::vector<MapEntry> sum;
  double reached = 0;
  for (const std::int32_t suitor : suitors) {
    std::vector<MapEntry> grown(candidates[suitor].begin(), candidates[suitor].end());
    scale_to_length(grown, 1);
    grown.insert(grown.end(), sum.begin(), sum.end());
    merge_keys(grown);
    // The margin is for a suitor that repeats an earlier one.
    if (const double similarity = cosine(item, grown); similarity > reached + 1e-6) {
      reached = similarity;
      sum = std::move(grown);
      parts.push_back(suitor);
    }
  }
  return parts;
}

}  // namespace

std::vector<BestMatch> best_matches(const Communicator& comm, const FeatureMap& items, const FeatureMap& candidates,
                                    const NullModel& null) {
  const Range mine = BlockPartition{items.rows(), comm.size()}.range(comm.rank());
  const Matcher matcher(items, mine, candidates, hub_discounts(comm, items, candidates), null);
  std::vector<BestMatch> matches(mine.size());
  Progress progress("matching", "rows", mine.size());
  constexpr Index stretch = 2048;
  for (Index begin = 0; begin < mine.size(); begin += stretch) {
    const Index end = std::min(begin + stretch, mine.size());
#pragma omp parallel for schedule(dynamic)
    for (Index first = begin; first < end; first += Kernel::block) {
      matcher.match({first, std::min(first + Kernel::block, end)}, std::span(matches).subspan(first));
    }
    progress.update(end);
  }
  return comm.all_gather(matches);
}

std::array<std::vector<BestMatch>, 2> match_both_ways(const Communicator& comm, const FeatureMap& a,
                                                      const FeatureMap& b, const NullModel& null,
                                                      double most_exact_pairs) {
  const double pairs = static_cast<double>(a.rows()) * b.rows();
  if (pairs == 0) return {std::vector<BestMatch>(a.rows()), std::vector<BestMatch>(b.rows())};
  if (pairs > most_exact_pairs) return match_by_search(comm, a, b, null);
  return {best_matches(comm, a, b, null), best_matches(comm, b, a, null)};
}

std::vector<Correspondence> correspondences(const FeatureMap& items, const FeatureMap& candidates,
                                            const std::vector<BestMatch>& forward,
                                            const std::vector<BestMatch>& backward, double significance) {
  const auto counts = [&](const BestMatch& match) { return match.item >= 0 && match.p_value <= significance; };
  std::vector<std::vector<std::int32_t>> suitors(items.rows());
  for (std::int32_t candidate = 0; candidate < candidates.rows(); ++candidate) {
    if (counts(backward[candidate])) suitors[backward[candidate].item].push_back(candidate);
  }
  std::vector<Correspondence> all(items.rows());
#pragma omp parallel for schedule(dynamic, 64)
  for (Index item = 0; item < items.rows(); ++item) {
    Correspondence& found = all[item];
    found.best = forward[item];
    found.mutual = found.best.item >= 0 && backward[found.best.item].item == item;
    if (!counts(found.best)) continue;
    std::ranges::stable_sort(suitors[item], std::greater(), [&](Index suitor) { return backward[suitor].similarity; });
    found.parts = found.mutual ? parts_of(items[item], candidates, suitors[item]) : std::vector<std::int32_t>();
    if (found.parts.size() < 2) found.parts.clear();
    const Relation whole = found.mutual ? Relation::mutual : Relation::one_way;
    found.relation = found.parts.empty() ? whole : Relation::split;
  }
  return all;
}

}  // namespace mechgraph
