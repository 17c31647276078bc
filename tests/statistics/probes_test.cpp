#include <gmock/gmock.h>

#include "engine/probes/logistic.hpp"
#include "engine/probes/probes.hpp"
#include "engine/probes/split.hpp"
#include "engine/statistics/auc.hpp"

namespace mechgraph {
namespace {

TEST(Auc, CountsPairsAndItsErrorIsTheSpreadOfRepeats) {
  double sum = 0;
  double squares = 0;
  double errors = 0;
  for (Index trial = 0; trial < 1000; ++trial) {
    Random random(trial, "scores");
    std::vector<double> scores;
    std::vector<bool> truth;
    for (Index i = 0; i < 90; ++i) {
      truth.push_back(i % 3 == 0);
      scores.push_back(std::round(random.normal() + (truth.back() ? 1 : 0)));
    }
    double won = 0;
    for (Index a = 0; a < 90; ++a) {
      for (Index b = 0; b < 90; ++b)
        won += truth[a] && !truth[b] ? (1 + std::clamp(scores[a] - scores[b], -1.0, 1.0)) / 2 : 0;
    }
    const Auc auc = Auc::of(scores, truth);
    ASSERT_DOUBLE_EQ(auc.value, won / (30 * 60));
    sum += auc.value;
    squares += auc.value * auc.value;
    errors += auc.error;
  }
  EXPECT_NEAR(errors / 1000 / std::sqrt(squares / 1000 - sum * sum / 1e6), 1, 0.07);
}

TEST(ProbeSplit, DrawsAsNumpyDoesForSaeProbes) {
  std::vector<bool> is_positive(300);
  for (Index i = 0; i < 300; ++i) is_positive[i] = i % 2 == 1;
  const ProbeSplit split = ProbeSplit::of(is_positive, 42);
  ASSERT_EQ(split.train.size(), 200);
  EXPECT_THAT(std::span(split.train).first(6), testing::ElementsAre(180, 217, 8, 107, 134, 17));
  std::set<Index> all(split.train.begin(), split.train.end());
  all.insert(split.test.begin(), split.test.end());
  EXPECT_EQ(all.size(), 300);
}

TEST(Logistic, EndsWhereTheGradientMeetsThePenalty) {
  const Tensor x = normal_tensor({200, 12}, Random(0, "rows")).relu().mul(3).to(at::kDouble);
  const Tensor y =
      x.select(1, 0).sub(x.select(1, 1)).add(normal_tensor({200}, Random(0, "noise")), 2).gt(1).to(at::kDouble);
  for (const double c : {1e-3, 0.05, 1.0, 100.0}) {
    const Logistic sparse = fit_logistic(x, y, Penalty::l1, c);
    const Tensor residuals = y.sub(sparse.scores(x).sigmoid());
    const Tensor pulls = x.t().mv(residuals).mul(c);
    const double slack = 1e-3 * (1 + c);
    EXPECT_NEAR(residuals.mean().item<double>(), 0, 1e-4) << c;
    EXPECT_LT(pulls.abs().max().item<double>(), 1 + slack) << c;
    EXPECT_LT(pulls.sub(sparse.weights.sign()).mul(sparse.weights.ne(0)).abs().max().item<double>(), slack) << c;
    if (c == 0.05) {
      EXPECT_THAT(sparse.weights.ne(0).sum().item<Index>(), testing::AllOf(testing::Ge(2), testing::Lt(12)));
    }

    const Tensor kernel = x.mm(x.t());
    const Logistic dense = fit_logistic(kernel, y, Penalty::l2_by_kernel, c);
    const Tensor gradient = x.t().mv(y.sub(dense.scores(kernel).sigmoid()).mul(c).sub(dense.weights));
    EXPECT_LT(gradient.abs().max().item<double>(), slack) << c;
  }
}

void expect_probes(Index trained, bool is_planted) {
  Random random(trained, "texts");
  SparseCodes codes;
  Ragged<TokenId> words;
  ProbeRows rows;
  std::vector<bool> truth;
  const Tensor activations = normal_tensor({trained + 2000, 20}, Random(0, "activations"));
  for (Index text = 0; text < activations.size(0); ++text) {
    const bool is_positive = text % 2 == 1;
    const bool has_sign = is_planted && is_positive;
    (text < trained ? rows.train : rows.test).push_back(text);
    (text < trained ? rows.is_positive : truth).push_back(is_positive);
    for (FeatureId feature = 0; feature < 50; ++feature) {
      if (random.uniform() > (has_sign && feature == 7 ? 0.95 : 0.05)) continue;
      // The planted feature is the weakest, and wins only in units of its own mean.
      codes.values.push_back({feature, static_cast<float>((1 + random.uniform()) * (feature == 7 ? 1 : 100))});
      words.values.push_back(feature);
    }
    codes.end_row();
    words.end_row();
    if (has_sign) elements<float>(activations)[20 * text + 3] += 3;
  }
  const std::vector<FeatureId> features = most_telling_features(codes, rows, 2);
  EXPECT_TRUE(!is_planted || features.front() == 7);
  for (const auto& scores :
       {probe_features(codes, features, rows), probe_activations(activations, rows), probe_words(words, rows)})
    EXPECT_NEAR(Auc::of(scores, truth).value, is_planted ? 0.95 : 0.5, 0.06) << trained;
}

TEST(Probes, EachFindsAPlantedSignAndNoneFindsOneInNoise) {
  for (const Index trained : {60, 400}) {
    for (const bool is_planted : {true, false}) expect_probes(trained, is_planted);
  }
}

}  // namespace
}  // namespace mechgraph
