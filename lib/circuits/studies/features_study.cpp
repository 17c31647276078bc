#include <ranges>

#include "attribution/pipeline/feature_overlap.hpp"
#include "base/strings.hpp"
#include "circuits/studies/sets.hpp"
#include "circuits/studies/study.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

/// For each given circuit. About a dozen in all give a range for chance.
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
  return SplitCircuits(context.comm, {}, settings.circuits, split).dictionaries().input_files();
}

Json features_analysis(const StudyContext& context) {
  const CircuitStudySettings& settings = *context.settings;
  const std::vector<SearchGroup>& groups = context.plan.groups;
  const std::vector<Path> files = groups.empty() ? settings.circuits : groups.front().back().files();
  const bool has_corrupt = Experiment(context.comm, {}, context.plan.analysis.front().experiment).task().has_corrupt();
  const Index random = random_circuits(settings, std::ssize(files));
  Json result;
  Json views = Json::array();
  for (const std::string& ablation : settings.ablations({"zero", has_corrupt ? "interchange" : "mean"})) {
    SplitCircuits circuits(context.comm, context.device, files, split_settings(settings, context.plan, ablation));
    FeatureOverlap overlap(circuits, random, features_search(settings).seed);
    result = circuits.given().record();
    result.update(overlap.structure());
    result["dictionaries"] = circuits.dictionaries().record();
    std::ranges::copy(overlap.measure(*context.output, result), std::back_inserter(views));
  }
  result.erase("ablation");
  result.update({{"views", views}, {"random", random}});
  if (!groups.empty()) result["sets"] = context.sets({{groups.front().back()}});
  return result;
}

std::vector<std::string> overlap_cells(const Json& overlap) {
  const Json& range = overlap["chance_range"];
  return {percentage(overlap["mean"]), overlap["chance"].is_null()
                                           ? "undefined"
                                           : fmt::format("{} ({} to {})", percentage(overlap["chance"]),
                                                         percentage(range[0]), percentage(range[1]))};
}

std::string verdict_sentence(const Json& view) {
  const std::string verdict = view["verdict"];
  if (verdict == "too-little-explained") {
    return fmt::format(
        "the dictionaries explain too little to tell. Their explained variance is {}, and their errors take {} of the "
        "scores",
        figure(view["explained_variance"], 2), percentage(view["error_share"]));
  }
  if (verdict == "undecided") return "the circuits or the random ones carry nothing, so there is nothing to compare";
  if (verdict == "as-by-chance")
    return "the circuits share features no more and no less than random circuits of their nodes do";
  return fmt::format("the circuits share {} features than random circuits of their nodes do",
                     verdict == "more-than-chance" ? "more" : "fewer");
}

std::string features_tables(const Json& result) {
  Table overlaps{{"overlap in", "ablation", "scored within", "circuits", "by chance", "with itself"}};
  Table trust{
      {"ablation", "scored within", "accuracy", "of random circuits", "in errors", "in biases", "explained variance"}};
  Table shared{{"ablation", "scored within", "dictionary", "feature", "shared", "fires on", "family"}};
  const auto add = [&](std::vector<std::string> cells, const Json& overlap) {
    std::ranges::copy(overlap_cells(overlap), std::back_inserter(cells));
    cells.push_back(overlap.contains("with_itself") ? percentage(overlap["with_itself"]) : "");
    overlaps.push_back(cells);
  };
  for (const char* kind : {"edges", "nodes"}) add({kind, "", ""}, result[kind]);
  std::string verdicts;
  for (const Json& view : result["views"]) {
    const std::string ablation = view["ablation"];
    const std::string within = view["within"];
    for (const char* kind : {"features", "families"}) {
      if (!view[kind].is_null()) add({kind, ablation, within}, view[kind]);
    }
    const bool is_alone = within == "circuit";
    trust.push_back({ablation, within, is_alone ? percentage(view["accuracy"]) : "",
                     is_alone ? percentage(view["random_accuracy"]) : "", percentage(view["error_share"]),
                     percentage(view["bias_share"]), figure(view["explained_variance"], 2)});
    for (const Json& feature : view["shared"] | std::views::take(3)) {
      shared.push_back({ablation, within, feature["dictionary"], feature["feature"].dump(),
                        percentage(feature["share"]), feature["fires_on"],
                        shortened(feature["family"].get<std::string>(), 48)});
    }
    verdicts += fmt::format("Under {} ablation, within the {}: {}.\n", ablation, is_alone ? "circuits" : "whole model",
                            verdict_sentence(view));
  }
  return fmt::format(
      "{}{}\n{}\n{}\n{}\n{} circuits, and {} random for each; model {}, task {}, {} prompts of the split {}\n",
      result.contains("sets") ? set_tables(result["sets"]) : "", format_table(overlaps), format_table(trust),
      format_table(shared), verdicts, result["files"].size(), result["random"].dump(),
      result["model"]["name"].get<std::string>(), result["task"]["name"].get<std::string>(), result["items"].dump(),
      result["split"].get<std::string>());
}

}  // namespace

CircuitStudy features_study() {
  return {"features", features_plan, features_analysis, features_tables, check_features};
}

}  // namespace mechgraph
