// `circuit study uniqueness --ablation zero`.

#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/studies/sheaf_verdict.hpp"
#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

/// The sheaves under interchange, or under mean ablation if the task has no corrupt prompts.
struct SheafControl {
  std::string ablation;
  std::vector<double> accuracies;
  double empty_accuracy = 0;
  std::vector<EdgeOverlapOfPair> pairs;
};
MECHGRAPH_JSON(SheafControl, ablation, accuracies, empty_accuracy, pairs)

/// Collective.
SheafControl under_other_ablation(const StudyContext& context, const std::vector<Path>& files) {
  ExperimentSettings settings = context.plan.analysis.front().experiment;
  settings.ablation = Experiment(context.comm, {}, settings).task().has_corrupt() ? "interchange" : "mean";
  // The searches have checked the task, and the empty circuit's accuracy is part of this result.
  settings.task.check = false;
  GivenCircuits given(context.comm, context.device, files, {settings});
  const Evaluator test = given.experiment.evaluator(Split::test);
  return {settings.ablation, column(test(given.circuits), &Trial::accuracy),
          test.of(Circuit(test.graph(), false)).accuracy, describe_overlap(test.graph(), given.circuits).pairs};
}

}  // namespace

StudyPlan plan_sheaf_uniqueness(const CircuitStudySettings& settings, const Path& out) {
  const DiscoverSettings search = only_search(settings, {});
  if (search.experiment.ablation != "zero")
    bad_input("the options of DiscoGP make uniqueness search for sheaves, which needs --ablation zero");
  const Index runs = settings.runs(settings.sized(5, 2));
  DiscoverSettings swapped = both_ways(out, search, 1, runs).front().settings;
  swapped.experiment.task.swap_answers = true;
  return {{both_ways(out, search, runs, runs), {{out, "swapped", swapped}}},
          {{search.experiment, 2.0 * runs * search.experiment.task.test_size.value_or(1000)}}};
}

Json analyse_sheaf_uniqueness(const StudyContext& context) {
  const std::vector<SearchedSet> sets = context.sets(context.plan.groups);
  // Both ways start with the same circuit.
  std::vector<FoundCircuit> found = sets[0].circuits;
  found.insert(found.end(), sets[1].circuits.begin() + 1, sets[1].circuits.end());
  std::vector<Path> files(found.size());
  std::ranges::transform(found, files.begin(),
                         [&](const FoundCircuit& sheaf) { return context.out.folder / sheaf.file; });
  const auto control =
      context.remember("uniqueness", [&] { return Json(under_other_ablation(context, files)); }).get<SheafControl>();

  Evidence evidence{.items = found[0].items,
                    .full_accuracy = found[0].full_accuracy,
                    .empty_accuracy = found[0].empty_accuracy,
                    .constant_accuracy = found[0].constant_accuracy,
                    .swapped_accuracy = sets[2].circuits[0].accuracy,
                    .control_ablation = control.ablation,
                    .control_empty_accuracy = control.empty_accuracy};
  std::vector<ControlledSheaf> sheaves;
  for (std::size_t i = 0; i < found.size(); ++i) {
    sheaves.push_back({found[i], control.accuracies[i]});
    evidence.sheaves.push_back({found[i].accuracy, control.accuracies[i]});
  }
  for (const EdgeOverlapOfPair& pair : control.pairs) {
    if (!std::isnan(pair.iou)) evidence.pairs.push_back({pair.a, pair.b, pair.iou, pair.layer_chance_iou});
  }
  return UniquenessResult{judge(evidence), sets, sheaves, control.ablation, control.empty_accuracy};
}

}  // namespace mechgraph
