#include "sweep_plan.hpp"

#include "features/pipeline/cost.hpp"
#include "submitting.hpp"

namespace mechgraph {

Submission plan_sweep(const Communicator& comm, const Sweep& sweep, const Site& site) {
  sweep.check_folder();
  const std::vector<Index> tasks = sweep.out().force ? sweep.all_tasks() : sweep.unfinished_tasks();
  Submission plan{.out = sweep.out(), .inputs = sweep.input_files(), .prepare = [sweep] { sweep.write_config(); }};
  const auto step = [&](const std::string& name, std::vector<std::string> more) {
    more.insert(more.begin(), {"sweep", name, "--config", std::filesystem::absolute(sweep.config())});
    if (sweep.out().force) more.emplace_back("--force");
    return more;
  };

  // Many tasks have the same inputs, which are checked once.
  std::map<std::string, RunCost> costs;
  CheckedTexts texts;
  bool must_collect = false;
  // The inputs of the finished tasks are checked too, and refused here if their content has changed.
  for (const Index task : sweep.all_tasks()) {
    const bool is_due = std::ranges::binary_search(tasks, task);
    if (!sweep.is_of_runs()) {
      DiscoverSettings settings = sweep.discover_settings(task);
      if (costs.try_emplace(format_ini(settings.experiment.options())).second) check_discovery(comm, settings, {});
      plan.bytes += is_due ? settings.runs * bytes_per_circuit : 0;
      continue;
    }
    const RunSettings settings = sweep.run_settings(task);
    const Path shared = sweep.collection(task);
    const auto [cost, is_new] = costs.try_emplace(shared.string() + settings.activations.string());
    if (is_new) {
      cost->second = check_run(comm, settings, sweep.out().at(shared), texts);
      plan.bytes += cost->second.activation_bytes;
    }
    if (!is_due) continue;
    must_collect |= cost->second.must_collect;
    plan.bytes += cost->second.analysis_bytes(settings);
  }

  const Index shares = std::min(std::ssize(tasks), site.max_array_size);
  if (must_collect) plan.jobs.push_back({"collect", step("collect", {"--sweep.tasks", format_ranges(tasks)})});
  if (!tasks.empty()) {
    plan.jobs.push_back({"tasks",
                         step("run", {"--sweep.tasks", format_ranges(tasks), "--sweep.shares", std::to_string(shares)}),
                         !sweep.is_of_runs(), shares, true});
  }
  plan.jobs.push_back({"merge", step("merge", {}), false, 0, true});
  return plan;
}

}  // namespace mechgraph
