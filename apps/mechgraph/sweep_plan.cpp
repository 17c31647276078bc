#include "sweep_plan.hpp"

#include "sweep/cost.hpp"

namespace mechgraph {

PlannedJob plan_sweep(const Sweep& sweep, const Platform& platform) {
  sweep.check_folder();
  const auto [tasks, must_collect, cost] =
      cost_of_tasks(sweep, sweep.all_tasks(), RunDepth::maps, platform.for_models, platform.for_analysis);
  PlannedJob plan{{.out = sweep.out(), .inputs = sweep.input_files(), .prepare = [sweep] { sweep.write_config(); }},
                  cost};
  const auto step = [&](const std::string& name, std::vector<std::string> more) {
    more.insert(more.begin(), {"sweep", name, "--config", std::filesystem::absolute(sweep.config())});
    if (sweep.out().force) more.emplace_back("--force");
    return more;
  };

  const Index shares = std::min(std::ssize(tasks), platform.max_array_size);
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
