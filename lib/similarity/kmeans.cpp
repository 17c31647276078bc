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

/// Hamerly 2010: a point's own centroid is at most `upper` away, and every other at least `lower`.
struct DistanceBounds {
  double upper = std::numeric_limits<double>::infinity();
  double lower = 0;
};

/// Gives each point its nearest centroid, the lower on a tie. `moves` is how far each went since the bounds were true.
/// Returns whether anything changed.
bool assign(const Points& points, const Eigen::VectorXd& moves, std::vector<DistanceBounds>& bounds,
            Clustering& state) {
  bool changed = false;
  // Slightly more, so that the rounding of the bounds never decides a near tie.
  const double longest_move = moves.maxCoeff() + 1e-12 * state.centroids.norm();
  for (Index i = 0; i < points.rows(); ++i) {
    DistanceBounds& bound = bounds[i];
    bound = {bound.upper + moves[state.labels[i]], bound.lower - longest_move};
    if (bound.upper < bound.lower) continue;
    double least = std::numeric_limits<double>::infinity();
    double second = least;
    std::int32_t nearest = 0;
    for (std::int32_t c = 0; c < state.centroids.rows(); ++c) {
      const double distance = squared_distance(points, i, state.centroids, c);
      nearest = distance < least ? c : nearest;
      second = std::min(second, std::max(least, distance));
      least = std::min(least, distance);
    }
    bound = {std::sqrt(least), std::sqrt(second)};
    changed |= std::exchange(state.labels[i], nearest) != nearest;
  }
  return changed;
}

std::vector<double> squared_errors(const Points& points, const Clustering& state) {
  std::vector<double> errors(points.rows());
  for (Index i = 0; i < points.rows(); ++i) errors[i] = squared_distance(points, i, state.centroids, state.labels[i]);
  return errors;
}

/// A centroid that has no point takes the one that is worst served.
void fill_an_empty_cluster(const Points& points, std::vector<DistanceBounds>& bounds, Clustering& state) {
  std::vector<char> used(state.centroids.rows());
  for (const std::int32_t label : state.labels) used[label] = 1;
  const auto empty = std::ranges::find(used, 0);
  if (empty == used.end()) return;
  const std::vector<double> errors = squared_errors(points, state);
  const Index farthest = std::ranges::max_element(errors) - errors.begin();
  state.labels[farthest] = static_cast<std::int32_t>(empty - used.begin());
  bounds[farthest] = {};
}

Clustering renumbered(const Points& points, Clustering clustering) {
  clustering.labels = numbered_by_size(clustering.labels);
  clustering.centroids = means(points, clustering.labels, Points::Zero(group_count(clustering.labels), points.cols()));
  return clustering;
}

}  // namespace

Clustering lloyd(const Points& points, Points centers) {
  Clustering state{Labels(points.rows()), std::move(centers)};
  std::vector<DistanceBounds> bounds(points.rows());
  assign(points, Eigen::VectorXd::Zero(state.centroids.rows()), bounds, state);
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    fill_an_empty_cluster(points, bounds, state);
    const Points before = std::exchange(state.centroids, means(points, state.labels, state.centroids));
    if (!assign(points, (state.centroids - before).rowwise().norm(), bounds, state)) break;
  }
  const std::vector<double> errors = squared_errors(points, state);
  state.inertia = std::accumulate(errors.begin(), errors.end(), 0.0);
  return state;
}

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
