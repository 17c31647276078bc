#include "circuits/studies/sheaf_verdict.hpp"

#include "circuits/analysis/assessment.hpp"
#include "circuits/pipeline/convergence.hpp"
#include "circuits/results/uniqueness_result.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(Verdict, FollowsFromTheWorkingSheavesAndBothControls) {
  // The third sheaf does not work, so its low overlaps do not count.
  const Evidence usual{.items = 200,
                       .full_accuracy = 0.96,
                       .empty_accuracy = 0.4,
                       .sheaves = {{0.95, 0.93}, {0.91, 0.92}, {0.8, 0.95}},
                       .pairs = {{0, 1, 0.28, 0.1}, {0, 2, 0.1, 0.1}, {1, 2, 0.1, 0.1}},
                       .swapped_accuracy = 0.6};
  EXPECT_NEAR(judge(usual).uniqueness, 0.2, 1e-12);
  const auto verdict = [&](const auto& change) {
    Evidence evidence = usual;
    change(evidence);
    return judge(evidence).verdict;
  };
  EXPECT_EQ(judge(usual).verdict, "many");
  EXPECT_EQ(verdict([](Evidence& e) { e.pairs[0].iou = 0.7; }), "unique");
  EXPECT_EQ(verdict([](Evidence& e) { e.swapped_accuracy = 0.92; }), "many-masks");
  EXPECT_EQ(verdict([](Evidence& e) { e.sheaves[1].control_accuracy = 0.5; }), "many-masks");
  EXPECT_EQ(verdict([](Evidence& e) { e.pairs[0].iou = e.swapped_accuracy = 1; }), "unique-mask");
  EXPECT_EQ(verdict([](Evidence& e) { e.sheaves[1].accuracy = 0.9; }), "undecided");
  EXPECT_EQ(verdict([](Evidence& e) { e.empty_accuracy = 0.05; }), "task-not-done");
  EXPECT_EQ(verdict([](Evidence& e) { e.constant_accuracy = 0.95; }), "task-not-done");
  EXPECT_EQ(verdict([](Evidence& e) { e.control_empty_accuracy = 0.95; }), "many-masks");
}

TEST(Verdict, OfFaithfulCircuitsRestsOnTheLeastOverlapThatIsFaithful) {
  FaithfulUniqueness usual{.seconds = {{.overlap = 0.9, .kl = 0.1, .accuracy = 0.99},
                                       {.overlap = 0.5, .kl = 0.239, .accuracy = 0.94},
                                       {.overlap = 0.1, .kl = 0.241, .accuracy = 0.99}},
                           .wrong_answers = {.kl = 1, .accuracy = 0.99}};
  usual.first.kl = 0.2;
  usual.first.empty_kl = 4;
  usual.first.accuracy = 0.98;
  usual.first.interval = {0.96, 0.99};
  const auto verdict = [&](const auto& change) {
    FaithfulUniqueness study = usual;
    change(study);
    judge_uniqueness(study);
    return std::pair(study.verdict, study.forced);
  };
  using Verdict = std::pair<std::string, double>;
  EXPECT_EQ(verdict([](auto& /*study*/) {}), Verdict("shared-core", 0.5));
  EXPECT_EQ(verdict([](auto& study) { study.seconds[1].accuracy = 0.92; }), Verdict("unique", 0.9));
  EXPECT_EQ(verdict([](auto& study) { study.seconds[2].kl = 0.2; }), Verdict("many", 0.1));
  EXPECT_EQ(verdict([](auto& study) { study.wrong_answers.kl = 0.2; }).first, "undecided");
  EXPECT_EQ(verdict([](auto& study) { study.first.empty_kl = 0.7; }).first, "undecided");
  EXPECT_EQ(verdict([](auto& study) { study.first.interval[0] = 0.5; }).first, "undecided");
  EXPECT_EQ(verdict([](auto& study) { study.first.kl = 0.01; }).first, "undecided");
}

TEST(Verdict, ACircuitMustBeNearTheFullModelAndClearlyAboveTheBaseline) {
  EXPECT_EQ(shortfall({.items = 200, .accuracy = 0.96, .full_accuracy = 1, .baseline_accuracy = 0.5}), "");
  EXPECT_THAT(shortfall({.items = 200, .accuracy = 0.94, .full_accuracy = 1, .baseline_accuracy = 0.5}),
              HasSubstr("the full model 100.0%"));
  EXPECT_THAT(shortfall({.items = 200, .accuracy = 0.98, .full_accuracy = 1, .baseline_accuracy = 1}),
              HasSubstr("not clearly above the 100.0%"));
}

TEST(Verdict, TheBaselineIsAConstantAnswerOnlyWhereACircuitCanSupplyOne) {
  const std::vector<Prompt> one_answer(20, {.tokens = {5}, .good = {1}, .bad = {2}});
  EXPECT_EQ(baseline_accuracy(one_answer, Ablation::zero, 0), 1);
  EXPECT_EQ(baseline_accuracy(one_answer, Ablation::mean, 0), 1);
  EXPECT_EQ(baseline_accuracy(one_answer, Ablation::interchange, 0), 0.5);
  EXPECT_EQ(baseline_accuracy(one_answer, Ablation::interchange, 0.9), 0.9);
}

}  // namespace
}  // namespace mechgraph
