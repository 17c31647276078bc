#include "similarity/matching.hpp"

#include <Eigen/Core>

#include "drawn_maps.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Matching = OnAllRanks;

/// Three facets, each with a few of 12 keys.
std::vector<MapEntry> draw(Index number, double noise = 0) {
  Random random(number, "vector");
  Random jitter(number, "noise");
  std::vector<MapEntry> vector;
  for (std::int64_t facet = 0; facet < 3; ++facet) {
    for (int i = 0; i < 3; ++i) vector.push_back({(facet << 32) + random.below(12), 1 + noise * jitter.uniform()});
  }
  merge_keys(vector);
  return vector;
}

TEST_F(Matching, FindsTheBestDiscountedCosineAndTellsTwinsFromStrangers) {
  FeatureMap items;
  FeatureMap candidates;
  for (Index i = 0; i < 200; ++i) items.push_back(draw(i));
  for (Index i = 99; i >= 0; --i) candidates.push_back(draw(i, 0.3));
  items.end_row();
  const std::vector<BestMatch> found = best_matches(comm, items, candidates, {});
  const std::vector<BestMatch> alone = best_matches(Communicator::self(), items, candidates, {});
  EXPECT_EQ(column(found, &BestMatch::p_value), column(alone, &BestMatch::p_value));

  Eigen::MatrixXd cosines(200, 100);
  for (Index i = 0; i < cosines.size(); ++i) cosines(i % 200, i / 200) = cosine(items[i % 200], candidates[i / 200]);
  const Eigen::MatrixXd scores = cosines.rowwise() - cosines.colwise().maxCoeff() / 2;
  double mean_p_of_strangers = 0;
  for (Index i = 0; i < 200; ++i) {
    EXPECT_NEAR(found[i].similarity, cosines(i, found[i].item), 1e-6);
    EXPECT_NEAR(scores(i, found[i].item), scores.row(i).maxCoeff(), 1e-6);
    if (i >= 100) {
      mean_p_of_strangers += found[i].p_value / 100;
      continue;
    }
    EXPECT_EQ(found[i].item, 99 - i);
    EXPECT_LE(found[i].p_value, 0.03);
  }
  // Their facets are independent, so the null is true of them.
  EXPECT_NEAR(mean_p_of_strangers, 0.55, 0.15);
  EXPECT_EQ(found.back().item, -1);
  EXPECT_EQ(found.back().p_value, 1);
}

TEST_F(Matching, TheSearchGivesTheMatchesAndPValuesOfAllPairs) {
  const FeatureMap a = drawn_map({0, 400});
  const FeatureMap b = drawn_map({200, 2600}, 1);
  const auto exact = match_both_ways(comm, a, b, {});
  const auto found = match_both_ways(comm, a, b, {}, 0);
  for (const int side : {0, 1}) {
    double same = 0;
    double same_verdict = 0;
    double error = 0;
    const Index count = std::ssize(exact.at(side));
    for (Index i = 0; i < count; ++i) {
      const BestMatch& wanted = exact.at(side)[i];
      const BestMatch& got = found.at(side).at(i);
      same += got.item == wanted.item && std::abs(got.similarity - wanted.similarity) < 1e-6 ? 1 : 0;
      same_verdict += (got.p_value <= 0.01) == (wanted.p_value <= 0.01) ? 1 : 0;
      error += std::abs(got.p_value - wanted.p_value);
    }
    EXPECT_GT(same / count, 0.98) << side;
    EXPECT_GT(same_verdict / count, 0.96) << side;
    // A p-value from 99 samples has itself a standard error of up to 0.05.
    EXPECT_LT(error / count, 0.07) << side;
  }
  EXPECT_EQ(match_both_ways(comm, a, {}, {})[0].at(0).item, -1);
}

TEST(Correspondences, TellASplitFromATwinWithAHangerOn) {
  const auto map_of = [](const std::vector<std::vector<MapEntry>>& rows) {
    FeatureMap map;
    for (const std::vector<MapEntry>& row : rows) map.push_back(row);
    return map;
  };
  const FeatureMap a = map_of({{{0, 1}, {1, 1}}, {{2, 1}}, {{2, 1}, {5, 1}}, {{3, 1}, {6, 9}}});
  const FeatureMap b = map_of({{{0, 1}}, {{1, 1}}, {{2, 1}}, {{2, 1}, {4, 1}}, {{3, 1}}});
  const std::vector<Correspondence> found =
      correspondences(a, b, {{0, 0.7F, 0.01}, {2, 1, 0.01}, {2, 0.7F, 0.01}, {4, 0.1F, 0.5}},
                      {{0, 0.7F, 0.01}, {0, 0.7F, 0.01}, {1, 1, 0.01}, {1, 0.7F, 0.01}, {3, 0.1F, 0.5}}, 0.05);
  using enum Relation;
  EXPECT_THAT(column(found, &Correspondence::relation), ElementsAre(split, mutual, one_way, none));
  EXPECT_THAT(column(found, &Correspondence::mutual), ElementsAre(true, true, false, true));
  EXPECT_THAT(found[0].parts, ElementsAre(0, 1));
}

}  // namespace
}  // namespace mechgraph
