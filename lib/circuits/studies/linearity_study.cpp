#include "base/strings.hpp"
#include "circuits/analysis/linearity.hpp"
#include "circuits/studies/study.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

/// Two gradients, and the circuits of both tests.
constexpr double passes_per_prompt = 60;

Index prompts_of(const CircuitStudySettings& settings) {
  return settings.linearity_prompts.value_or(settings.sized(256, 48));
}

StudyPlan linearity_plan(const CircuitStudySettings& settings, const Path& /*out*/) {
  ExperimentSettings experiment = only_search(settings, {"ioi"}).experiment;
  // No more need be drawn and examined.
  experiment.task.train_size = experiment.task.test_size = prompts_of(settings);
  StudyPlan plan;
  for (const std::string& ablation : settings.ablations({"zero", "interchange"})) {
    experiment.ablation = ablation;
    plan.analysis.push_back({experiment, passes_per_prompt * prompts_of(settings)});
  }
  return plan;
}

Json linearity_analysis(const StudyContext& context) {
  Json result;
  for (const Workload& workload : context.plan.analysis) {
    result["ablations"].push_back(context.remember("linearity-" + workload.experiment.ablation, [&] {
      Experiment experiment(context.comm, context.device, workload.experiment);
      const Evaluator fit = experiment.evaluator(Split::train);
      Json found = experiment.record();
      found["split"] = "test";
      found.update(describe_linearity(fit, experiment.evaluator(Split::test), experiment.allowed(),
                                      only_search(*context.settings, {"ioi"}).seed));
      return found;
    }));
  }
  return result;
}

std::string linearity_tables(const Json& result) {
  std::string text;
  for (const Json& found : result["ablations"]) {
    Table expansion{{"random edges cut", "change", "error of the expansion", "same answer"}};
    for (const Json& row : found["expansion"]) {
      expansion.push_back({fmt::format("{} ({})", with_commas(row["cut"]), percentage(row["share"])),
                           figure(row["change"]), figure(row["error"]), percentage(row["same_answer"])});
    }
    Table matches{{"edges: A", "B", "A's effect", "gap: fitted", "held out", "in the model, when cut", "alone",
                   "accuracy alone (predicted): A", "B"}};
    for (const Json& row : found["matches"]) {
      std::vector<std::string>& cells = matches.emplace_back();
      for (const Json& set : row["sets"]) cells.push_back(with_commas(set["edges"]));
      for (const char* key : {"effect", "fitted_gap", "linear_gap", "gap_when_cut", "gap_alone"})
        cells.push_back(figure(row[key], 2));
      for (const Json& set : row["sets"])
        cells.push_back(fmt::format("{} ({})", percentage(set["accuracy"]), percentage(set["predicted_accuracy"])));
    }
    text += fmt::format(
        "Under {} ablation, on {} test prompts. Figures are root mean squares of the logit difference, which is {} in "
        "the "
        "full model.\n\n{}\nDisjoint sets with the same summed effect\n\n{}\n",
        found["ablation"].get<std::string>(), found["items"].dump(), figure(found["margin"], 2),
        format_table(expansion), format_table(matches));
    text += describe_setting(found) + "\n";
  }
  return text;
}

}  // namespace

CircuitStudy linearity_study() {
  return {"linearity", linearity_plan, linearity_analysis, linearity_tables};
}

}  // namespace mechgraph
