#include "similarity/matching_by_search.hpp"

#include <cmath>
#include <numeric>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/facets.hpp"
#include "similarity/kernel.hpp"
#include "similarity/search.hpp"

namespace mechgraph {
namespace {

constexpr Index searched_matches = 32;
constexpr Index sampled_candidates = 2048;

/// How a similarity is distributed, in equal steps up to a level. The last step has all that reaches the level.
class Distribution {
 public:
  static constexpr Index steps = 256;

  explicit Distribution(float level) : scale_(steps / level) {}

  void add(float similarity, double weight) {
    weights_.at(static_cast<std::size_t>(std::clamp<float>(std::rint(similarity * scale_), 0, steps))) += weight;
  }

  /// Becomes the distribution of the sum of a draw from each. The weights of both add to 1.
  void add_independent(const Distribution& other) {
    std::array<double, 2 * steps + 1> sums{};
    for (Index i = 0; i <= steps; ++i) {
      if (other.weights_[i] == 0) continue;
#pragma omp simd
      for (Index j = 0; j <= steps; ++j) sums[i + j] += other.weights_[i] * weights_[j];
    }
    std::copy_n(sums.begin(), steps, weights_.begin());
    weights_.back() = std::accumulate(sums.begin() + steps, sums.end(), 0.0);
  }

  double at_level() const { return weights_.back(); }

 private:
  float scale_;
  std::array<double, steps + 1> weights_{};
};

/// One direction. Both maps are in `both`, from the rows `first_item` and `first_candidate` on.
struct DecoyOdds {
  /// Collective.
  void set_p_values(const Communicator& comm, std::vector<BestMatch>& matches) const {
    std::vector<Index> sample = Random(null.seed, "candidates").permutation(candidates->rows());
    sample.resize(std::min(sampled_candidates, candidates->rows()));
    std::ranges::sort(sample);
    const std::int64_t facets = facet_count(*candidates);
    const Range mine = BlockPartition{items->rows(), comm.size()}.range(comm.rank());
    Progress progress("decoys", "rows", mine.size());
    constexpr Index stretch = 8192;
    for (Index first = mine.begin; first < mine.end; first += stretch) {
      std::vector<Index> rows(std::min(stretch, mine.end - first));
      std::iota(rows.begin(), rows.end(), first);
      std::vector<Kernel> kernels;
      kernels.reserve(facets);
      for (std::int64_t facet = 0; facet < facets; ++facet)
        kernels.emplace_back(facet_map(*items, rows, facet), facet_map(*candidates, sample, facet),
                             Normalization::none);
#pragma omp parallel
      {
        SpreadRow own(*both);
        std::vector<float> similarities(facets * sample.size());
#pragma omp for schedule(dynamic, 16)
        for (const Index row : rows) {
          if (matches[row].item < 0) continue;
          for (std::int64_t facet = 0; facet < facets; ++facet)
            kernels[facet].compute({row - first, row - first + 1},
                                   std::span(similarities).subspan(facet * sample.size()));
          matches[row].p_value = p_value(row, matches[row].similarity, own, sample, similarities);
        }
      }
      progress.advance(std::ssize(rows));
    }
    comm.all_gather_in_place<BestMatch>(matches, mine);
  }

  /// `similarities` is [facets, sample]. A neighbour stands for itself, and the rest of the sample for all others.
  double p_value(Index row, float level, SpreadRow& own, const std::vector<Index>& sample,
                 const std::vector<float>& similarities) const {
    const double count = candidates->rows();
    std::vector facets(similarities.size() / sample.size(), Distribution(level));
    std::vector<bool> is_near(sample.size());
    double others = count;
    own.load(first_item + row);
    for (const auto [other, similarity] : (*lists)[first_item + row]) {
      if (other < 0) break;
      std::vector<float> parts(facets.size());
      for (const MapEntry& term : own.leading_terms(other, both->longest_row()))
        parts[facet_of(term)] += static_cast<float>(term.value);
      for (std::size_t facet = 0; facet < facets.size(); ++facet) facets[facet].add(parts[facet], 1 / count);
      const auto [found, end] = std::ranges::equal_range(sample, other - first_candidate);
      if (found != end) is_near[found - sample.begin()] = true;
      --others;
    }
    const double weight = others / count / std::ranges::count(is_near, false);
    for (std::size_t facet = 0; facet < facets.size(); ++facet) {
      for (std::size_t i = 0; i < sample.size(); ++i) {
        if (!is_near[i]) facets[facet].add(similarities[facet * sample.size() + i], weight);
      }
      if (facet > 0) facets.front().add_independent(facets[facet]);
    }
    const double of_any = -std::expm1(-count * facets.front().at_level());
    return (1 + std::round(null.samples * of_any)) / (1 + null.samples);
  }

  const FeatureMap *items, *candidates;
  const PackedMap* both;
  const NeighborLists* lists;
  Index first_item, first_candidate;
  NullModel null;
};

/// The best match of each row of the joined map of both sides. The matches are rows of that map too.
std::vector<BestMatch> discounted_best(const NeighborLists& lists) {
  std::vector<BestMatch> best(lists.rows());
  const auto offer = [&](std::int32_t item, std::int32_t candidate, float similarity) {
    const auto rank = [&](const BestMatch& match) {
      return std::pair(match.similarity - lists[match.item].front().similarity / 2, -match.item);
    };
    if (best[item].item < 0 || rank({candidate, similarity}) > rank(best[item])) best[item] = {candidate, similarity};
  };
  for (std::int32_t row = 0; row < lists.rows(); ++row) {
    for (const auto [other, similarity] : lists[row]) {
      if (other < 0) break;
      offer(row, other, similarity);
      offer(other, row, similarity);
    }
  }
  return best;
}

}  // namespace

std::array<std::vector<BestMatch>, 2> match_by_search(const Communicator& comm, const FeatureMap& a,
                                                      const FeatureMap& b, const NullModel& null) {
  PackedMap both;
  both.append(a, a.rows() + b.rows());
  both.append(b);
  const NeighborLists lists = find_neighbors_across(comm, both, a.rows(), {searched_matches, null.seed}).lists;
  const std::vector<BestMatch> best = discounted_best(lists);
  std::array matches{std::vector(best.begin(), best.begin() + a.rows()),
                     std::vector(best.begin() + a.rows(), best.end())};
  for (BestMatch& match : matches[0]) match.item -= match.item < 0 ? 0 : static_cast<std::int32_t>(a.rows());
  DecoyOdds{&a, &b, &both, &lists, 0, a.rows(), null}.set_p_values(comm, matches[0]);
  DecoyOdds{&b, &a, &both, &lists, a.rows(), 0, null}.set_p_values(comm, matches[1]);
  return matches;
}

}  // namespace mechgraph
