#include "circuits/analysis/linearity.hpp"
#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

/// The cost of two gradients, and of the circuits of both tests.
constexpr double passes_per_prompt = 60;

Index prompts_of(const CircuitStudySettings& settings) {
  return settings.linearity_prompts.value_or(settings.sized(256, 48));
}

StudyPlan linearity_plan(const CircuitStudySettings& settings, const Path& /*out*/) {
  ExperimentSettings experiment = only_search(settings, {"ioi"}).experiment;
  // Draw and examine no more prompts than the study uses.
  experiment.task.train_size = experiment.task.test_size = prompts_of(settings);
  StudyPlan plan;
  for (const std::string& ablation : settings.ablations({"zero", "interchange"})) {
    experiment.ablation = ablation;
    plan.analysis.push_back({experiment, passes_per_prompt * prompts_of(settings)});
  }
  return plan;
}

Json linearity_analysis(const StudyContext& context) {
  LinearityResult result;
  for (const Workload& workload : context.plan.analysis) {
    const auto measure = [&] {
      Experiment experiment(context.comm, context.device, workload.experiment);
      const Evaluator fit = experiment.evaluator(Split::train);
      LinearityTests tests = describe_linearity(fit, experiment.evaluator(Split::test), experiment.allowed(),
                                                only_search(*context.settings, {"ioi"}).seed);
      static_cast<CircuitSetting&>(tests) = experiment.setting();
      tests.split = "test";
      return Json(tests);
    };
    result.ablations.push_back(
        context.remember("linearity-" + workload.experiment.ablation, measure).get<LinearityTests>());
  }
  return result;
}

}  // namespace

CircuitStudy linearity_study() {
  return {"linearity", linearity_plan, linearity_analysis, linearity_study_document};
}

}  // namespace mechgraph
