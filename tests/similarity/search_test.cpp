#include "similarity/search.hpp"

#include <omp.h>

#include "drawn_maps.hpp"
#include "similarity/gathered_kernel.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Searching = OnAllRanks;

constexpr SearchSettings never_exact{.most_exact_work = 0};

GatheredKernel all_pairs(const FeatureMap& map, Normalization normalization = Normalization::cosine) {
  return gather_kernel(Communicator::self(), Kernel(map, normalization));
}

TEST_F(Searching, ComparingEveryPairGivesTheMatrixsNeighborsWithTwinsTiesAndSigns) {
  Random random(0, "rows");
  FeatureMap map = drawn_map({0, 90});
  for (Index row = 0; row < 400; ++row) {
    const double size = 1 + random.below(60);
    // Twins, rows that are parallel or nearly so, rows of both signs, and empty ones.
    const std::array<std::vector<MapEntry>, 5> kinds{drawn_row(random.below(3)),
                                                     {{1, size}},
                                                     {{1, 1}, {2, 1e-4 * size}},
                                                     {{1, random.normal()}, {2, random.normal()}, {3, random.normal()}},
                                                     {}};
    map.push_back(kinds.at(random.below(kinds.size())));
  }
  FeatureMap sets = map;
  for (MapEntry& entry : sets.values) entry.value = 1;
  for (const auto& [rows, normalization] : {std::pair{map, Normalization::cosine}, {sets, Normalization::jaccard}}) {
    const FoundNeighbors found = find_neighbors(comm, PackedMap(rows, normalization));
    EXPECT_EQ(found.lists, all_pairs(rows, normalization).neighbors);
    EXPECT_EQ(found.recall, 1);
  }
}

TEST_F(Searching, TheDescentFindsNearlyAllWithExactSimilaritiesOnAnyRanksAndThreads) {
  constexpr Index rows = 2500;
  const FeatureMap map = drawn_map({0, rows});
  const FoundNeighbors found = find_neighbors(comm, PackedMap(map), never_exact);
  if (!comm.is_root()) return;
  const int threads = omp_get_max_threads();
  omp_set_num_threads(3);
  EXPECT_EQ(find_neighbors(Communicator::self(), PackedMap(map), never_exact).lists, found.lists);
  omp_set_num_threads(threads);

  const GatheredKernel exact = all_pairs(map);
  double in_both = 0;
  for (Index row = 0; row < rows; ++row) {
    ASSERT_TRUE(std::ranges::is_sorted(found.lists[row], is_nearer));
    for (const Neighbor& neighbor : found.lists[row]) {
      ASSERT_EQ(neighbor.similarity, exact.matrix[row * rows + neighbor.item]);
      ASSERT_EQ(std::ranges::count(found.lists[row], neighbor), 1);
      in_both += std::ranges::count(exact.neighbors[row], neighbor);
    }
  }
  EXPECT_GE(found.recall, 0.95);
  EXPECT_NEAR(found.recall, in_both / (rows * neighbor_count), 0.005);
}

TEST_F(Searching, ItWidensUntilItHasItsRecallEvenWithoutAnyStructure) {
  Random random(0, "dense");
  FeatureMap map;
  for (Index row = 0; row < 3000; ++row) {
    for (std::int64_t key = 0; key < 64; ++key) map.values.push_back({key, random.normal()});
    map.end_row();
  }
  const FoundNeighbors found = find_neighbors(comm, PackedMap(map), never_exact);
  const NeighborLists exact = find_neighbors(comm, PackedMap(map)).lists;
  double in_both = 0;
  for (Index row = 0; row < map.rows(); ++row) {
    for (const Neighbor& neighbor : found.lists[row]) in_both += std::ranges::count(exact[row], neighbor);
  }
  EXPECT_GE(in_both / std::ssize(exact.values), 0.95);
}

TEST_F(Searching, AcrossTwoMapsEachRowGetsOnlyThoseOfTheOther) {
  const FeatureMap left = drawn_map({0, 900});
  const FeatureMap right = drawn_map({500, 2000}, 1);
  PackedMap both(left);
  both.append(right);
  const NeighborLists exact = find_neighbors_across(comm, both, left.rows()).lists;
  const NeighborLists found = find_neighbors_across(comm, both, left.rows(), never_exact).lists;
  double in_both = 0;
  for (Index row = 0; row < both.rows(); ++row) {
    for (const Neighbor& neighbor : found[row]) {
      ASSERT_NE(row < left.rows(), neighbor.item < left.rows());
      in_both += std::ranges::count(exact[row], neighbor);
    }
  }
  EXPECT_GE(in_both / std::ssize(exact.values), 0.95);
  for (Index row = 500; row < left.rows(); ++row) {
    EXPECT_EQ(exact[row][0].item, left.rows() + row - 500);
    EXPECT_NEAR(exact[row][0].similarity, cosine(left[row], right[row - 500]), 1e-6);
  }
}

TEST(SpreadRow, ExplainsASimilarityByItsLargestTerms) {
  FeatureMap map;
  map.push_back(std::vector<MapEntry>{{7, 1}, {3, 2}, {9, 2}});
  map.push_back(std::vector<MapEntry>{{5, 2}, {9, 1}, {3, 2}});
  const PackedMap packed(map);
  SpreadRow own(packed);
  own.load(1);
  own.load(0);
  EXPECT_FLOAT_EQ(own.similarity(1), 6.0F / 9);
  const std::vector<MapEntry> terms = own.leading_terms(1, 5);
  EXPECT_THAT(column(terms, &MapEntry::key), ElementsAre(3, 9));
  EXPECT_NEAR(terms[0].value, 4.0 / 9, 1e-7);
}

}  // namespace
}  // namespace mechgraph
