#include "similarity/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "similarity/scores.hpp"

namespace mechgraph {
namespace {

/// A guard against a cycle caused by rounding. Real runs end within a few hundred.
constexpr int max_iterations = 3000;

double squared_distance(const Points& a, Index i, const Points& b, Index j) {
  double sum = 0;
  for (Index d = 0; d < a.cols(); ++d) sum += (a(i, d) - b(j, d)) * (a(i, d) - b(j, d));
  return sum;
}

/// Each point's squared distance to its nearest centre, once point `added` is one.
std::vector<double> with_center(const Points& points, Index added, std::vector<double> distances) {
  for (Index i = 0; i < points.rows(); ++i) {
    distances[i] = std::min(distances[i], squared_distance(points, i, points, added));
  }
  return distances;
}

Points initial_centers(const Points& points, Index k, Random& random) {
  const auto candidates = 2 + static_cast<Index>(std::log(k));
  std::vector<Index> chosen{random.below(points.rows())};
  std::vector<double> distances =
      with_center(points, chosen.front(), std::vector(points.rows(), std::numeric_limits<double>::infinity()));
  std::vector<double> cumulative(points.rows());
  while (std::ssize(chosen) < k) {
    std::partial_sum(distances.begin(), distances.end(), cumulative.begin());
    if (cumulative.back() == 0) break;  // every point is on a centre
    std::pair<double, Index> best{std::numeric_limits<double>::infinity(), 0};
    for (Index trial = 0; trial < candidates; ++trial) {
      const Index candidate =
          std::ranges::lower_bound(cumulative, random.uniform() * cumulative.back()) - cumulative.begin();
      const std::vector<double> after = with_center(points, candidate, distances);
      best = std::min(best, {std::accumulate(after.begin(), after.end(), 0.0), candidate});
    }
    chosen.push_back(best.second);
    distances = with_center(points, best.second, std::move(distances));
  }
  return points(chosen, Eigen::placeholders::all);
}

/// An empty cluster keeps its row of `centroids`.
Points means(const Points& points, const Labels& labels, Points centroids) {
  Points sums = Points::Zero(centroids.rows(), points.cols());
  std::vector<Index> sizes(centroids.rows());
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index d = 0; d < points.cols(); ++d) sums(labels[i], d) += points(i, d);
    ++sizes[labels[i]];
  }
  for (Index c = 0; c < centroids.rows(); ++c) {
    if (sizes[c] > 0) centroids.row(c) = sums.row(c) / sizes[c];
  }
  return centroids;
}

/// Gives each point its nearest centroid. One that has no point moves to the point that is worst served.
/// Returns whether anything changed.
bool assign(const Points& points, Clustering& state) {
  bool changed = false;
  std::vector<bool> used(state.centroids.rows());
  std::pair<double, Index> farthest{0, 0};
  state.inertia = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    double least = std::numeric_limits<double>::infinity();
    std::int32_t nearest = 0;
    for (std::int32_t c = 0; c < state.centroids.rows(); ++c) {
      const double distance = squared_distance(points, i, state.centroids, c);
      nearest = distance < least ? c : nearest;
      least = std::min(least, distance);
    }
    changed |= std::exchange(state.labels[i], nearest) != nearest;
    used[nearest] = true;
    state.inertia += least;
    if (least > farthest.first) farthest = {least, i};
  }
  const auto empty = std::ranges::find(used, false);
  if (empty == used.end() || !changed) return changed;
  state.labels[farthest.second] = static_cast<std::int32_t>(empty - used.begin());
  return true;
}

Clustering lloyd(const Points& points, Points centers) {
  Clustering state{Labels(points.rows(), -1), std::move(centers)};
  for (int iteration = 0; assign(points, state) && iteration < max_iterations; ++iteration) {
    state.centroids = means(points, state.labels, state.centroids);
  }
  return state;
}

Clustering renumbered(const Points& points, Clustering clustering) {
  clustering.labels = numbered_by_size(clustering.labels);
  clustering.centroids = means(points, clustering.labels, Points::Zero(group_count(clustering.labels), points.cols()));
  return clustering;
}

}  // namespace

Clustering kmeans(const Points& points, Index k, Index restarts, Index seed) {
  Clustering best{.inertia = std::numeric_limits<double>::infinity()};
  Index best_restart = 0;
#pragma omp parallel for schedule(dynamic)
  for (Index restart = 0; restart < restarts; ++restart) {
    Random random(seed, "kmeans", restart);
    Clustering found = lloyd(points, initial_centers(points, k, random));
#pragma omp critical
    if (std::pair(found.inertia, restart) < std::pair(best.inertia, best_restart)) {
      best = std::move(found);
      best_restart = restart;
    }
  }
  return renumbered(points, std::move(best));
}

std::vector<double> cluster_stability(const Points& points, const Labels& labels, Index seed) {
  constexpr Index halves = 5;
  constexpr Index restarts = 4;
  std::vector<double> stability(group_count(labels));
  for (Index half = 0; half < halves; ++half) {
    std::vector<Index> rows = Random(seed, "half", half).permutation(points.rows());
    rows.resize(ceil_div(points.rows(), 2));
    const Clustering again =
        kmeans(points(rows, Eigen::placeholders::all), std::ssize(stability), restarts, seed + half);
    const std::vector<double> overlaps = best_overlaps(subset(labels, rows), again.labels);
    for (std::size_t i = 0; i < overlaps.size(); ++i) stability[i] += overlaps[i] / halves;
  }
  return stability;
}

std::vector<std::vector<Index>> prototypes(const Points& points, const Labels& labels, Index count) {
  std::vector<std::vector<Index>> members = members_of(labels);
  const Points centroids = means(points, labels, Points::Zero(std::ssize(members), points.cols()));
  for (Index c = 0; c < std::ssize(members); ++c) {
    std::ranges::stable_sort(members[c], {}, [&](Index item) { return squared_distance(points, item, centroids, c); });
    members[c].resize(std::min<Index>(count, std::ssize(members[c])));
  }
  return members;
}

}  // namespace mechgraph
