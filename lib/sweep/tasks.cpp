#include "sweep/tasks.hpp"

#include "base/progress.hpp"
#include "features/activations/manifest.hpp"
#include "features/pipeline/run.hpp"
#include "report/circuits/circuits_report.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {
namespace {

void run_task(const Communicator& comm, const Sweep& sweep, Index task, const TaskHost& host) {
  const Destination out{sweep.folder(task), sweep.out().force};
  if (!sweep.is_of_runs()) {
    const DiscoverSettings settings = sweep.discover_settings(task);
    discover_circuits(comm, host.use_device(settings.experiment.compute), settings, out);
    comm.on_root([&] { write_circuits_report({out.folder}); });
    return;
  }
  RunSettings settings = sweep.run_settings(task);
  if (const RunFolder shared{sweep.collection(task)}; !shared.root.empty()) {
    if (comm.any(!std::filesystem::exists(shared.activations() / manifest_file))) {
      collect_for_tasks(comm, sweep, {task}, host);
    }
    settings.activations = shared.root;
    settings.model = {};
    settings.dictionary = {};
    settings.corpus = {};
  }
  host.use_threads(settings.compute);
  full_run(comm, {}, settings, out);
  write_run_report(comm, out.folder);
}

}  // namespace

void collect_for_tasks(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                       const TaskHost& host) {
  for (const Index task : sweep.collectors(tasks)) {
    comm.stop_if_requested();
    const RunSettings settings = sweep.run_settings(task);
    collect_run(comm, host.use_device(settings.compute), settings, {sweep.collection(task), sweep.out().force});
  }
}

std::vector<Index> run_tasks(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                             const TaskHost& host) {
  std::vector<Index> failed;
  for (const Index task : tasks) {
    comm.stop_if_requested();
    note(fmt::format("task {} of 0-{}: {}", task, sweep.size() - 1, sweep.point(task).name()));
    try {
      run_task(comm, sweep, task, host);
      comm.on_root([&] { sweep.record(task, {"done"}); });
    } catch (const Stopped&) {
      throw;
    } catch (const std::exception& error) {
      // If the other ranks know nothing of it, the job must be aborted.
      const bool is_shared = comm.size() == 1 || dynamic_cast<const AgreedError*>(&error) != nullptr;
      if (comm.is_root() || !is_shared) sweep.record(task, {"failed", error.what()});
      if (!is_shared) throw;
      warn(fmt::format("task {} failed: {}", task, error.what()));
      failed.push_back(task);
    }
  }
  return failed;
}

}  // namespace mechgraph
