#pragma once

#include "similarity/labels.hpp"
#include "similarity/points.hpp"

namespace mechgraph {

struct Clustering {
  /// Clusters are numbered by falling size, then by their first item. None is empty.
  Labels labels;
  Points centroids;
  double inertia = 0;
};

/// Greedy k-means++ and Lloyd's iteration to convergence; the lowest inertia of `restarts`, the earlier on a tie.
/// With fewer than k distinct points, each is a cluster.
Clustering kmeans(const Points& points, Index k, Index restarts, Index seed);

/// One run of Lloyd's iteration. Its clusters are numbered as the `centers`, and may be empty.
Clustering lloyd(const Points& points, Points centers);

/// For each cluster, how well k-means finds it again among a random half of the points: the intersection over union
/// with its best match, as a mean over five halves.
std::vector<double> cluster_stability(const Points& points, const Labels& labels, Index seed);

/// For each cluster, its `count` items nearest the centroid, the lower one first on a tie.
std::vector<std::vector<Index>> prototypes(const Points& points, const Labels& labels, Index count);

}  // namespace mechgraph
