#include "base/files.hpp"
#include "circuits/pipeline/evaluate.hpp"
#include "circuits/studies/sets.hpp"
#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

/// Intersections, removals and the search, in passes over the test prompts for each circuit.
constexpr double passes_per_circuit = 8;

StudyPlan core_plan(const CircuitStudySettings& settings, const Path& out) {
  const DiscoverSettings search = only_search(settings, {"ioi"});
  const Index runs = settings.circuits.empty() ? settings.runs(settings.sized(20, 2)) : std::ssize(settings.circuits);
  StudyPlan plan;
  if (settings.circuits.empty()) plan.groups.push_back(both_ways(out, search, 1, runs));
  plan.analysis.push_back(
      {search.experiment, passes_per_circuit * runs * search.experiment.task.test_size.value_or(1000)});
  for (const SearchGroup& group : without_core(out, search, {})) {
    if (!settings.rediscover) break;
    plan.analysis.push_back(workload_of(group.front().settings));
    plan.analysis.back().experiment.exclude.pop_back();  // the core is not known yet
  }
  return plan;
}

Json core_analysis(const StudyContext& context) {
  const CircuitStudySettings& settings = *context.settings;
  const DiscoverSettings search = only_search(settings, {"ioi"});
  const std::vector<SearchGroup>& groups = context.plan.groups;
  const std::vector<Path> files = groups.empty() ? settings.circuits : groups.front().back().files();
  Json result = context.remember("core", [&] {
    GivenCircuits given(context.comm, context.device, files, {search.experiment});
    return find_core_of(given, settings.core);
  });
  if (!groups.empty()) result["sets"] = context.sets({{groups.front().back()}});
  const GivenCircuits given(context.comm, context.device, files, {search.experiment});
  const Path core = context.out.folder / "core.txt";
  context.comm.on_root([&] {
    OwnFiles& own = context.output->files();
    const std::string list =
        format_edge_list(result["edges"], given.experiment.graph().shape(), given.list_record(), context.out.folder);
    if (own.has("core.txt") && read_file(core) != list) {
      for (const char* name : {"core.json", "core.md", "core.txt"}) own.retire(name);
    }
    if (!result["edges"].empty()) own.write_exactly("core.txt", list);
  });
  if (result["edges"].empty()) return result;
  if (!settings.rediscover) return result;
  const std::vector<SearchGroup> again = without_core(context.out.folder, search, core);
  run_searches(context.comm, context.device, again, context.out.force);
  result["without_core"] = context.sets(again);
  return result;
}

std::string core_study_tables(const Json& result) {
  std::string text = (result.contains("sets") ? set_tables(result["sets"]) : "") + core_tables(result) + "\n" +
                     describe_setting(result);
  if (result.contains("without_core"))
    text += "\nDiscovery with the core excluded\n\n" + set_tables(result["without_core"]);
  return text;
}

}  // namespace

CircuitStudy core_study() {
  return {"core", core_plan, core_analysis, core_study_tables};
}

}  // namespace mechgraph
