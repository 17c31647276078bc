// How unique a task's faithful circuit is. Under zero ablation the study is that of sheaf_uniqueness.cpp.

#include "circuits/analysis/common_parts.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

/// In the mean over tasks, the passes of one prompt that leave out the common edges and nodes.
constexpr double passes_for_common_parts = 6000;

bool is_of_sheaves(const CircuitStudySettings& settings) {
  return settings.ablations({""}).front() == "zero" || settings.implies_discogp();
}

/// The shares of the first circuit's edges that a second may have, the highest first.
std::vector<double> shared_budgets(const CircuitStudySettings& settings) {
  std::vector<double> shares(settings.budgets.size());
  std::ranges::transform(settings.budgets, shares.begin(), [](Index percent) { return percent / 100.0; });
  std::ranges::sort(shares, std::greater());
  return shares;
}

/// The first circuit, a second one for each budget, and last the control. All searches are equally long.
StudyPlan uniqueness_plan(const CircuitStudySettings& settings, const Path& out) {
  if (is_of_sheaves(settings)) return plan_sheaf_uniqueness(settings, out);
  const DiscoverSettings first = only_search(settings, {}, "anneal");
  SearchGroup group{{out, "first", first}};
  for (const double share : shared_budgets(settings)) {
    DiscoverSettings second = first;
    ++second.seed;
    second.method.anneal.edges.reset();
    second.avoid = group.front().files();
    second.max_overlap = 1;
    second.method.anneal.max_shared = share;
    group.emplace_back(out, fmt::format("sharing-{:.0f}", 100 * share), second);
  }
  DiscoverSettings wrong = group[1].settings;
  wrong.method.anneal.max_shared = 1;
  wrong.experiment.task.swap_answers = true;
  wrong.method.anneal.loss = Loss::kl_and_task;
  group.emplace_back(out, "wrong-answers", wrong);
  return {{group}, {{first.experiment, passes_for_common_parts}}};
}

/// Collective.
CommonParts common_parts_of(const StudyContext& context, const FaithfulUniqueness& study) {
  std::vector<Path> files{context.out.folder / study.first.file};
  for (const SecondCircuit& second : study.seconds) {
    if (second.faithful) files.push_back(context.out.folder / second.file);
  }
  ExperimentSettings settings = context.plan.analysis.front().experiment;
  settings.task.check = false;  // the searches have done that
  GivenCircuits given(context.comm, context.device, files, {settings});
  return find_common_parts(given.experiment.evaluator(Split::test), given.circuits, given.experiment.allowed(),
                           study.kl_bound);
}

Json uniqueness_analysis(const StudyContext& context) {
  if (is_of_sheaves(*context.settings)) return analyse_sheaf_uniqueness(context);
  FaithfulUniqueness study{context.sets(context.plan.groups)};
  study.first = study.sets.front().circuits.front();
  for (const double budget : shared_budgets(*context.settings)) {
    const SearchedSet& pair = study.sets[1 + study.seconds.size()];
    const FoundCircuit& second = pair.circuits.back();
    const Index shared = pair.overlap.intersection;
    study.seconds.push_back({second.file, budget, static_cast<double>(shared) / std::max<Index>(study.first.edges, 1),
                             second.edges, shared, second.kl, second.accuracy});
  }
  const FoundCircuit& wrong = study.sets.back().circuits.back();
  study.wrong_answers = {wrong.edges, wrong.kl, wrong.accuracy};
  judge_uniqueness(study);
  if (study.verdict != "undecided")
    context.remember("common-parts", [&] { return Json(common_parts_of(context, study)); }).get_to(study.common);
  return study;
}

}  // namespace

CircuitStudy uniqueness_study() {
  return {"uniqueness", uniqueness_plan, uniqueness_analysis, uniqueness_study_document};
}

}  // namespace mechgraph
