#include "similarity/islands.hpp"

#include "similarity/kmeans.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

/// Items on a line, each the neighbour of the next few, in groups of 100, 99, ... and then of 1.
struct Chain {
  Chain() {
    for (std::int32_t group = 0; group < 130; ++group) groups.insert(groups.end(), std::max(100 - group, 1), group);
    neighbors = NeighborLists(std::ssize(groups));
    for (std::int32_t item = 0; item + 20 < neighbors.rows(); ++item) {
      for (std::int32_t step = 1; step <= 5; ++step) neighbors[item][step - 1] = {item + step, 0.5};
    }
  }
  Labels groups;
  NeighborLists neighbors;
};

TEST(Islands, NothingOverlapsAndNeighboursAreNear) {
  const Chain chain;
  const Islands islands = lay_out_islands(chain.neighbors, chain.groups);
  const auto gap = [&](std::size_t a, std::size_t b) {
    return (islands.discs[a].center - islands.discs[b].center).norm() - islands.discs[a].radius -
           islands.discs[b].radius;
  };
  double tied = 0;
  double any = 0;
  for (std::size_t a = 1; a < islands.discs.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) ASSERT_GT(gap(a, b), 0);
    tied += gap(a, a - 1);
    any += gap(a, a / 2);
  }
  EXPECT_LT(tied, any / 4);

  const auto distance = [&](Index a, Index b) { return (islands.points.row(a) - islands.points.row(b)).norm(); };
  for (Index item = 0; item < islands.points.rows(); ++item) {
    const Disc& disc = islands.discs[chain.groups[item]];
    ASSERT_LT((islands.points.row(item) - disc.center).norm(), disc.radius);
    for (Index other = std::max<Index>(item - 100, 0); other < item; ++other) ASSERT_GT(distance(item, other), 0.8);
  }
  double next = 0;
  double far = 0;
  for (Index item = 0; item < 99; ++item) {
    next += distance(item, item + 1);
    far += distance(item, item * 37 % 100);
  }
  EXPECT_LT(next, far / 2);
}

TEST(KMeans, SeparateClustersAreStableAndACutThroughADiscIsNot) {
  Points points(600, 2);
  for (Index i = 0; i < 600; ++i) points.row(i) << std::cos(i) + (i < 200 ? 100 : 0), std::sin(i);
  EXPECT_THAT(cluster_stability(points, kmeans(points, 2, 5, 0).labels, 0), testing::Each(testing::DoubleEq(1)));
  const Points ring = points.bottomRows(400);
  EXPECT_THAT(cluster_stability(ring, kmeans(ring, 2, 5, 0).labels, 0), testing::Each(testing::Lt(0.9)));
}

}  // namespace
}  // namespace mechgraph
