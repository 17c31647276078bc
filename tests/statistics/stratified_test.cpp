#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "engine/statistics/stratified.hpp"

namespace mechgraph {
namespace {

double log_choose(Index all, Index chosen) {
  return std::lgamma(all + 1) - std::lgamma(chosen + 1) - std::lgamma(all - chosen + 1);
}

/// Twice the lesser tail of the sum of the strata's hypergeometric distributions.
double exact_p(const std::vector<FourfoldTable>& tables) {
  std::vector<double> chances{1};
  Index observed = 0;
  for (const FourfoldTable& table : tables) {
    const Index hits = table.hits + table.hits_against;
    for (Index repeat = 0; repeat < table.repeats; ++repeat) {
      std::vector<double> next(chances.size() + hits);
      for (Index a = std::max<Index>(hits - table.size_against, 0); a <= std::min(hits, table.size); ++a) {
        const double chance = std::exp(log_choose(table.size, a) + log_choose(table.size_against, hits - a) -
                                       log_choose(table.size + table.size_against, hits));
        for (std::size_t i = 0; i < chances.size(); ++i) next[i + a] += chances[i] * chance;
      }
      chances = std::move(next);
      observed += table.hits;
    }
  }
  return std::min({1.0, 2 * std::reduce(chances.begin(), chances.begin() + observed + 1),
                   2 * std::reduce(chances.begin() + observed, chances.end())});
}

std::vector<FourfoldTable> drawn_tables(Random& random, Index strata, Index size, Index size_against, double odds,
                                        double ratio) {
  const auto hits = [&](Index units, double own) {
    Index count = 0;
    for (Index i = 0; i < units; ++i) count += random.uniform() < own / (1 + own) ? 1 : 0;
    return count;
  };
  std::vector<FourfoldTable> tables;
  for (Index stratum = 1; stratum <= strata; ++stratum)
    tables.push_back({size, size_against, hits(size, odds * stratum * ratio), hits(size_against, odds * stratum)});
  return tables;
}

TEST(StratifiedTest, IsNearTheExactTestFarIntoTheTailsAndForUnequalSides) {
  const StratifiedTest test(1000);
  Index tiny = 0;
  for (Index trial = 0; trial < 2000; ++trial) {
    Random random(trial, "tables");
    const auto tables = drawn_tables(random, 1 + random.below(12), 1 + random.below(30), 1 + random.below(300),
                                     std::exp(-7 * random.uniform()), std::exp(2 * random.normal()));
    const Association found = test(tables);
    const double exact = exact_p(tables);
    if (std::isnan(found.p)) {
      EXPECT_NEAR(exact, 1, 1e-9) << trial;
      continue;
    }
    EXPECT_NEAR(std::log(found.p / exact), 0, exact < 0.1 ? 0.15 : 0.3) << trial << ": " << exact;
    tiny += exact < 1e-8 ? 1 : 0;
  }
  EXPECT_GT(tiny, 200);
}

TEST(StratifiedTest, OfPairsIsMcNemarsWithWilsonsInterval) {
  const std::vector<FourfoldTable> pairs{{1, 1, 1, 0, 30}, {1, 1, 0, 1, 10}, {1, 1, 1, 1, 500}};
  const Association found = StratifiedTest(2)(pairs);
  EXPECT_NEAR(found.p / exact_p(pairs), 1, 0.01);
  EXPECT_DOUBLE_EQ(found.odds_ratio, 3);
  EXPECT_NEAR(found.low / (1 + found.low), 0.5981, 1e-4);
  EXPECT_NEAR(found.high / (1 + found.high), 0.8581, 1e-4);
  const Association one_way = StratifiedTest(2)({{1, 1, 0, 1, 1'000'000}});
  EXPECT_EQ(one_way.odds_ratio, 0);
  EXPECT_THAT(one_way.high, testing::AllOf(testing::Gt(0), testing::Lt(1e-5)));
  EXPECT_LT(one_way.z, -1000);
}

TEST(StratifiedTest, ItsIntervalHoldsTheTrueRatioNineteenTimesInTwenty) {
  const StratifiedTest test(1000);
  for (const auto& [strata, size] : {std::pair{100, 2}, {3, 100}}) {
    double held = 0;
    for (Index trial = 0; trial < 2000; ++trial) {
      Random random(trial, "coverage");
      const Association found = test(drawn_tables(random, strata, size, Index{3} * size, 0.3 / strata, 2.5));
      held += found.low < 2.5 && 2.5 < found.high ? 1 : 0;
    }
    EXPECT_NEAR(held / 2000, 0.95, 0.015) << strata;
  }
}

TEST(QValues, AreBenjaminiAndHochbergsWithoutWhatWasNotTested) {
  EXPECT_THAT(q_values({0.04, NAN, 0.01, 0.9, 0.03}),
              testing::Pointwise(testing::NanSensitiveDoubleNear(1e-12),
                                 std::vector<double>{0.16 / 3, NAN, 0.04, 0.9, 0.16 / 3}));
}

}  // namespace
}  // namespace mechgraph
