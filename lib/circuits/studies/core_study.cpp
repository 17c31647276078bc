#include "base/files.hpp"
#include "circuits/pipeline/evaluate.hpp"
#include "circuits/studies/study.hpp"

namespace mechgraph {
namespace {

/// The cost of the intersections, the removals and the search, in passes over the test prompts for each circuit.
constexpr double passes_per_circuit = 8;
constexpr const char* core_list = "core.txt";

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

/// Collective. Writes the list of edges that the searches without the core exclude.
void ensure_core_list(const StudyContext& context, const GivenCircuits& given, const std::vector<std::string>& edges) {
  const std::string list =
      format_edge_list(edges, given.experiment.graph().shape(), given.list_record(), context.out.folder);
  context.output->ensure(
      {{"the core's edges", core_list, fingerprint_of(list, {}), {"core.json", "core.md"}, [&](const Target& target) {
          context.comm.on_root([&] { write_file(target, list); });
        }}});
}

Json core_analysis(const StudyContext& context) {
  const CircuitStudySettings& settings = *context.settings;
  const DiscoverSettings search = only_search(settings, {"ioi"});
  const std::vector<SearchGroup>& groups = context.plan.groups;
  const std::vector<Path> files = groups.empty() ? settings.circuits : groups.front().back().files();
  const auto find = [&] {
    GivenCircuits given(context.comm, context.device, files, {search.experiment});
    return Json(find_core_of(given, settings.core));
  };
  CoreStudyResult result{context.remember("core", find, {"core.json", "core.md", core_list}).get<CoreResult>()};
  if (!groups.empty()) result.sets = context.sets({{groups.front().back()}});
  if (result.edges.empty()) return result;
  ensure_core_list(context, {context.comm, context.device, files, {search.experiment}}, result.edges);
  if (!settings.rediscover) return result;
  const std::vector<SearchGroup> again = without_core(context.out.folder, search, context.out.folder / core_list);
  run_searches(context.comm, context.device, again, context.out);
  result.without_core = context.sets(again);
  return result;
}

}  // namespace

CircuitStudy core_study() {
  return {"core",     core_plan, core_analysis, core_study_document, nullptr, {"core.given", "study.circuits"},
          {core_list}};
}

}  // namespace mechgraph
