#include "effects/pipeline/features_study.hpp"

#include "dictionary_set/choice/used_dictionaries.hpp"
#include "effects/pipeline/feature_overlap.hpp"

namespace mechgraph {
namespace {

/// How many random circuits to draw for each given one. About a dozen in all give a range for chance.
Index random_circuits(const CircuitStudySettings& settings, Index circuits) {
  return settings.features.random.value_or(ceil_div(12, circuits));
}

DiscoverSettings features_search(const CircuitStudySettings& settings) {
  if (settings.circuits.empty()) return only_search(settings, {"ioi"});
  // What the user leaves open comes from the circuits' records.
  const std::vector<std::string> tasks = settings.tasks({""});
  const std::vector<std::string> models = settings.models({""});
  if (tasks.size() != 1 || models.size() != 1) bad_input("this study takes at most one --task and one --model.name");
  DiscoverSettings search = settings.search(models.front(), tasks.front(), "discogp");
  search.experiment = filled_from({settings.circuits.begin(), settings.circuits.end()}, search.experiment);
  return search;
}

StudyPlan features_plan(const CircuitStudySettings& settings, const Path& out) {
  if (settings.circuits.size() == 1)
    bad_input("the study features compares circuits, so --study.circuits needs at least two");
  const DiscoverSettings search = features_search(settings);
  const Index runs = settings.circuits.empty() ? settings.runs(settings.sized(20, 2)) : std::ssize(settings.circuits);
  StudyPlan plan;
  if (settings.circuits.empty()) plan.groups.push_back(both_ways(out, search, 1, runs));
  // Under two ablations, there and back: the whole model, and each circuit at about a tenth of its work.
  const double models = 1 + 0.1 * runs * (1 + random_circuits(settings, runs));
  plan.analysis.push_back({search.experiment, 4 * models * search.method.eap.steps *
                                                  settings.features.prompts.value_or(PromptChoice::usual_count)});
  return plan;
}

SplitSettings split_settings(const CircuitStudySettings& settings, const StudyPlan& plan, const std::string& ablation) {
  SplitSettings split{{plan.analysis.front().experiment},
                      settings.features.dictionaries,
                      {.count = settings.features.prompts},
                      features_search(settings).method.eap.steps,
                      settings.features.is_partial == true};
  split.given.experiment.ablation = ablation;
  return split;
}

std::vector<Path> check_features(const StudyContext& context) {
  const CircuitStudySettings& settings = *context.settings;
  const SplitSettings split = split_settings(settings, context.plan, settings.ablations({"zero"}).front());
  const SplitCircuits circuits(context.comm, {}, settings.circuits, split);
  std::vector<Path> inputs = circuits.dictionaries().input_files();
  std::ranges::copy(weight_folders(circuits.dictionaries()), std::back_inserter(inputs));
  return inputs;
}

Json features_analysis(const StudyContext& context) {
  const CircuitStudySettings& settings = *context.settings;
  const std::vector<SearchGroup>& groups = context.plan.groups;
  const std::vector<Path> files = groups.empty() ? settings.circuits : groups.front().back().files();
  const bool has_corrupt = Experiment(context.comm, {}, context.plan.analysis.front().experiment).task().has_corrupt();
  const Index random = random_circuits(settings, std::ssize(files));
  FeatureOverlapResult found;
  for (const std::string& ablation : settings.ablations({"zero", has_corrupt ? "interchange" : "mean"})) {
    SplitCircuits circuits(context.comm, context.device, files, split_settings(settings, context.plan, ablation));
    FeatureOverlap(circuits, random, features_search(settings).seed).measure(*context.output, found);
  }
  // Through text, so that the result is as it will be read back, with null for NaN.
  Json result = Json::parse(format_json_line(found));
  if (!groups.empty()) result["sets"] = context.sets({{groups.front().back()}});
  return result;
}

}  // namespace

CircuitStudy features_study() {
  return {"features",
          features_plan,
          features_analysis,
          [](const Json& result) { return study_sets_document(result).append(overlap_document(result)); },
          check_features,
          {"study.circuits", "run", "sae.name"}};
}

}  // namespace mechgraph
