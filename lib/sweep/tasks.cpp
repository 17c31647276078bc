#include "sweep/tasks.hpp"

#include <set>

#include "base/progress.hpp"
#include "io/set_file.hpp"

namespace mechgraph {

namespace {

/// Collective. Returns why `work` failed, or nothing. What the other ranks know nothing of is thrown on.
std::optional<std::string> failure_of(const Communicator& comm, const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Stopped&) {
    throw;
  } catch (const FolderBusy&) {
    throw;
  } catch (const std::exception& error) {
    if (comm.size() > 1 && dynamic_cast<const Agreed*>(&error) == nullptr) throw;
    return cause_of(error);
  }
}

/// Every member is collective.
class TaskRunner {
 public:
  TaskRunner(const Communicator& comm, const Sweep& sweep, const TaskHost& host)
      : comm_(comm), sweep_(&sweep), host_(&host) {}

  /// Collects for these tasks in shared passes of their models. What fails is left to `collect`, which tells whose
  /// fault that is.
  void collect_together(const std::vector<Index>& tasks);
  /// Tasks of other jobs read the same activations, so the folder is locked only if there is work in it.
  void collect(Index task);
  /// Returns whether the task succeeded.
  bool run(Index task);

 private:
  bool is_collected(Index task) const;
  void run_in(Output& out, Index task);
  /// The merged table goes before a result that is in it is replaced.
  void drop_table_if_outdated(Index task) const;

  Communicator comm_;
  const Sweep* sweep_;
  const TaskHost* host_;
  std::set<Path> collected_;
};

void TaskRunner::collect_together(const std::vector<Index>& tasks) {
  std::vector<Index> due = sweep_->collectors(tasks);
  std::erase_if(due, [&](Index task) { return is_collected(task); });
  for (const std::vector<Index>& together : group_by_device(*sweep_, due)) {
    if (together.size() < 2) continue;
    const Collections collections(comm_, *sweep_, together, Locking::at_once);
    const std::vector<RunJob>& jobs = collections.jobs;
    const auto work = [&] { run_jobs(jobs, RunDepth::activations, host_->use_device(jobs.front().settings.compute)); };
    try {
      if (failure_of(comm_, work)) continue;
    } catch (const FolderBusy&) {
      continue;
    }
    for (const Output& out : collections.outputs) collected_.insert(out.folder());
  }
}

bool TaskRunner::is_collected(Index task) const {
  return comm_.from_root([&] { return std::filesystem::exists(ResultFolder{sweep_->collection(task)}.summary()); });
}

void TaskRunner::collect(Index task) {
  const Path shared = sweep_->collection(task);
  if (shared.empty() || collected_.contains(shared)) return;
  if (CheckedTexts texts;
      !is_collected(task) || needs_weights(Collections(comm_, *sweep_, {task}, Locking::none).jobs.front(), texts)) {
    const Collections one(comm_, *sweep_, {task}, Locking::at_once);
    run_jobs(one.jobs, RunDepth::activations, host_->use_device(one.jobs.front().settings.compute));
  }
  collected_.insert(shared);
}

void TaskRunner::drop_table_if_outdated(Index task) const {
  comm_.on_root([&] {
    const auto has_summary = [](const Path& folder) { return std::filesystem::exists(ResultFolder{folder}.summary()); };
    if (!has_summary(sweep_->out().folder) || !has_summary(sweep_->folder(task)) ||
        sweep_->status(task).state == "done")
      return;
    sweep_->in_folder([](Output& own) {
      own.drop({"sweep.csv"}, ResultFolder::presentation());
      own.files().remove_retired();
    });
  });
}

void TaskRunner::run_in(Output& out, Index task) {
  collect(task);
  drop_table_if_outdated(task);
  if (!sweep_->is_of_runs()) {
    const DiscoverSettings settings = sweep_->discover_settings(task);
    discover_circuits(out, host_->use_device(settings.experiment.compute), settings);
    host_->report_circuits(out);
    return;
  }
  RunSettings settings = sweep_->run_settings(task);
  if (const Path shared = sweep_->collection(task); !shared.empty()) settings.take_source_from({.activations = shared});
  host_->use_threads(settings.compute);
  run_jobs({{&out, settings}}, RunDepth::maps, {});
  host_->report_run(out);
}

bool TaskRunner::run(Index task) {
  std::optional<Output> out;
  const auto take_folder = [&] {
    out.emplace(comm_, sweep_->out().at(sweep_->folder(task)), sweep_->is_of_runs() ? run_format : circuits_format);
  };
  take_folder();
  const std::optional<std::string> failure = failure_of(comm_, [&] { run_in(out.value(), task); });
  if (failure) {
    warn(fmt::format("task {} failed: {}", task, *failure));
    // A result that is still there keeps its record, as in a copy of the sweep whose inputs are gone.
    if (comm_.from_root([&] { return sweep_->status(task).state == "done"; })) return false;
    // Take the folder anew, so that the results which the task meant to replace stay.
    take_folder();
    out.value().open(comm_.is_root() ? sweep_->input_files() : std::vector<Path>());
  }
  comm_.on_root([&] { sweep_->record(out.value(), task, {failure ? "failed" : "done", failure.value_or("")}); });
  return !failure;
}

}  // namespace

Collections::Collections(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                         Locking locking) {
  for (const Index task : tasks) {
    // Without the options of the analysis, so that a shared collection does not depend on the task that makes it.
    const RunSettings run = sweep.run_settings(task);
    RunSettings source{.compute = run.compute, .round_tokens = run.round_tokens};
    source.take_source_from(run);
    jobs.push_back({&outputs.emplace_back(comm, sweep.out().at(sweep.collection(task)), run_format, locking), source});
  }
}

std::vector<std::vector<Index>> group_by_device(const Sweep& sweep, const std::vector<Index>& tasks) {
  std::vector<std::vector<Index>> groups;
  std::map<std::string, std::size_t> last_group;
  for (const Index task : tasks) {
    std::size_t& place =
        last_group.try_emplace(format_ini(sweep.run_settings(task).compute.options()), groups.size()).first->second;
    if (place < groups.size() && std::ssize(groups[place]) == max_set_members) place = groups.size();
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(task);
  }
  return groups;
}

std::vector<Index> collect_for_tasks(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                                     const TaskHost& host) {
  TaskRunner runner(comm, sweep, host);
  runner.collect_together(tasks);
  std::vector<Index> failed;
  for (const Index task : sweep.collectors(tasks)) {
    comm.stop_if_requested();
    const std::optional<std::string> failure = failure_of(comm, [&] { runner.collect(task); });
    if (!failure) continue;
    warn(fmt::format("the activations of task {} cannot be collected: {}", task, *failure));
    failed.push_back(task);
  }
  return failed;
}

TaskOutcomes run_tasks(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                       const TaskHost& host) {
  if (!comm.from_root([&] { return sweep.has_tasks_to_run(); })) return {tasks};
  TaskRunner runner(comm, sweep, host);
  runner.collect_together(tasks);
  TaskOutcomes outcomes;
  for (const Index task : tasks) {
    comm.stop_if_requested();
    note(fmt::format("task {} of 0-{}: {}", task, sweep.size() - 1, sweep.point(task).name()));
    try {
      (runner.run(task) ? outcomes.done : outcomes.failed).push_back(task);
    } catch (const FolderBusy& busy) {
      note(fmt::format("task {} is skipped: {}", task, busy.what()));
      outcomes.skipped.push_back(task);
    }
  }
  return outcomes;
}

}  // namespace mechgraph
