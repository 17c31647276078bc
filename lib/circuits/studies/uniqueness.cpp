#include "base/strings.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/results/overlap.hpp"
#include "circuits/studies/sets.hpp"
#include "circuits/studies/study.hpp"
#include "circuits/studies/verdict.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

StudyPlan uniqueness_plan(const CircuitStudySettings& settings, const Path& out) {
  const DiscoverSettings search = only_search(settings, {});
  if (search.experiment.ablation != "zero")
    bad_input("uniqueness searches under zero ablation, and takes no --ablation");
  const Index runs = settings.runs(settings.sized(5, 2));
  DiscoverSettings swapped = both_ways(out, search, 1, runs).front().settings;
  swapped.experiment.task.swap_answers = true;
  return {{both_ways(out, search, runs, runs), {{out, "swapped", swapped}}},
          {{search.experiment, 2.0 * runs * search.experiment.task.test_size.value_or(1000)}}};
}

/// Collective. Interchange needs corrupt prompts; without them, mean ablation stands in.
Json under_other_ablation(const StudyContext& context, const std::vector<Path>& files) {
  ExperimentSettings settings = context.plan.analysis.front().experiment;
  settings.ablation = Experiment(context.comm, {}, settings).task().has_corrupt() ? "interchange" : "mean";
  GivenCircuits given(context.comm, context.device, files, {settings});
  return {{"ablation", settings.ablation},
          {"accuracies", column(given.experiment.evaluator(Split::test)(given.circuits), &Trial::accuracy)},
          {"pairs", describe_overlap(given.experiment.graph(), given.circuits)["pairs"]}};
}

Json uniqueness_analysis(const StudyContext& context) {
  const Json sets = context.sets(context.plan.groups);
  // Both ways start with the same circuit.
  Json sheaves = sets[0]["circuits"];
  sheaves.insert(sheaves.end(), sets[1]["circuits"].begin() + 1, sets[1]["circuits"].end());
  std::vector<Path> files;
  for (const Json& sheaf : sheaves) files.push_back(context.out.folder / sheaf["file"].get<std::string>());
  const Json control = context.remember("uniqueness", [&] { return under_other_ablation(context, files); });

  Evidence evidence{.items = sheaves[0]["items"],
                    .full_accuracy = sheaves[0]["full_accuracy"],
                    .empty_accuracy = sheaves[0]["empty_accuracy"],
                    .swapped_accuracy = sets[2]["circuits"][0]["accuracy"],
                    .control_ablation = control["ablation"]};
  for (std::size_t i = 0; i < sheaves.size(); ++i) {
    sheaves[i]["control_accuracy"] = control["accuracies"][i];
    evidence.sheaves.push_back({sheaves[i]["accuracy"], control["accuracies"][i]});
  }
  for (const Json& pair : control["pairs"]) {
    if (!pair["iou"].is_null()) evidence.pairs.push_back({pair["a"], pair["b"], pair["iou"], pair["layer_chance_iou"]});
  }
  Json result = judge(evidence);
  result.update({{"sets", sets}, {"sheaves", sheaves}, {"control_ablation", control["ablation"]}});
  return result;
}

std::string uniqueness_tables(const Json& result) {
  Table table{{"sheaf", "edges", "accuracy", "under " + result["control_ablation"].get<std::string>()}};
  for (const Json& sheaf : result["sheaves"]) {
    table.push_back({sheaf["file"], with_commas(sheaf["edges"]), percentage(sheaf["accuracy"]),
                     percentage(sheaf["control_accuracy"])});
  }
  return set_tables(result["sets"]) + format_table(table) + "\n" + result["text"].get<std::string>() + "\n";
}

}  // namespace

CircuitStudy uniqueness_study() {
  return {"uniqueness", uniqueness_plan, uniqueness_analysis, uniqueness_tables};
}

}  // namespace mechgraph
