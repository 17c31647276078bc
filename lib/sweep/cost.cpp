#include "sweep/cost.hpp"

#include "circuits/pipeline/cost.hpp"
#include "features/activations/activations.hpp"
#include "sweep/tasks.hpp"

namespace mechgraph {
namespace {

void add_searches(const Sweep& sweep, const std::vector<Index>& tasks, const Hardware& hardware, TasksCost& found) {
  // Many tasks have the same inputs, which are checked once.
  std::map<std::string, std::pair<ExperimentSettings, EdgeWork>> checked;
  for (const Index task : tasks) {
    DiscoverSettings settings = sweep.discover_settings(task);
    const std::string key = format_ini(settings.experiment.options()) + settings.method.name + settings.method.loss;
    if (!checked.contains(key)) {
      SearchJob search(Communicator::self(), {}, settings);
      checked.try_emplace(key, search.settings.experiment, checked_work(search));
    }
    if (!std::ranges::binary_search(found.due, task)) continue;
    const auto& [resolved, sizes] = checked.at(key);
    settings.experiment = resolved;
    add_workload(workload_of(settings), sizes, hardware.machine(resolved.compute), found.cost);
  }
}

/// Returns the size of each folder of activations.
std::map<Path, ActivationSize> add_collections(const Sweep& sweep, const std::vector<Index>& tasks,
                                               const Hardware& hardware, TasksCost& found) {
  const Communicator self = Communicator::self();
  std::map<Path, ActivationSize> sizes;
  for (const std::vector<Index>& together : group_by_device(sweep, sweep.collectors(found.due))) {
    const Collections previews(self, sweep, together, Locking::none);
    const Machine machine = hardware.machine(previews.jobs.front().settings.compute);
    const std::vector<ActivationSize> each =
        add_run_costs(previews.jobs, RunDepth::activations, machine, machine, found.cost);
    for (std::size_t i = 0; i < together.size(); ++i) sizes[sweep.collection(together[i])] = each[i];
  }
  found.must_collect = !found.cost.stages.empty();
  CheckedTexts texts;
  for (const Index task : sweep.collectors(tasks)) {
    if (!sizes.contains(sweep.collection(task)))
      needs_weights(Collections(self, sweep, {task}, Locking::none).jobs.front(), texts);
  }
  return sizes;
}

}  // namespace

TasksCost cost_of_tasks(const Sweep& sweep, const std::vector<Index>& tasks, RunDepth depth, const Hardware& for_models,
                        const Hardware& for_analysis) {
  TasksCost found;
  if (!sweep.has_tasks_to_run()) return found;
  std::ranges::copy_if(tasks, std::back_inserter(found.due),
                       [&](Index task) { return sweep.out().force || sweep.status(task).state != "done"; });
  std::ranges::sort(found.due);
  if (found.due.size() > 1 && depth == RunDepth::maps)
    found.cost.add_note(fmt::format("The time is that of {} tasks, one after another.", found.due.size()));
  if (!sweep.is_of_runs()) {
    if (depth == RunDepth::maps) add_searches(sweep, tasks, for_models, found);
    return found;
  }
  std::map<Path, ActivationSize> sizes = add_collections(sweep, tasks, for_models, found);
  for (const Index task : depth == RunDepth::maps ? found.due : std::vector<Index>()) {
    const RunSettings settings = sweep.run_settings(task);
    const Path folder = sweep.collection(task).empty() ? settings.activations : sweep.collection(task);
    if (!sizes.contains(folder)) sizes[folder] = ActivationSize::of(read_manifest(parts_folder(folder)));
    const Machine machine = for_analysis.machine({.device = "cpu", .threads = settings.compute.threads});
    const AnalysisCost analysis(sizes.at(folder), settings, machine);
    for (const Work& work : analysis.all()) found.cost.add(machine, work);
  }
  return found;
}

}  // namespace mechgraph
