#pragma once

#include <deque>

#include "features/pipeline/run.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {

/// How a task gets its threads, its device and its report. All are collective.
struct TaskHost {
  std::function<void(const ComputeSettings&)> use_threads;
  std::function<Device(const ComputeSettings&)> use_device;
  std::function<void(Output&)> report_run, report_circuits;
};

/// The runs that collect for some tasks, each into the folder that its task shares with others.
struct Collections {
  Collections(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks, Locking locking);

  std::deque<Output> outputs;
  std::vector<RunJob> jobs;
};

/// Tasks that can collect together: each group has one device and precision, and is no larger than a set.
std::vector<std::vector<Index>> group_by_device(const Sweep& sweep, const std::vector<Index>& tasks);

// The two functions below are collective: all ranks work on one task after another.

/// Collects the activations that these tasks need, each folder once. Returns the first task of each folder that failed.
std::vector<Index> collect_for_tasks(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                                     const TaskHost& host);

struct TaskOutcomes {
  std::vector<Index> done;
  std::vector<Index> failed;
  /// The tasks that another job is working on.
  std::vector<Index> skipped;
};

/// Runs the tasks. A run only reads its activations, and so needs no device, unless they are not there yet. A task that
/// fails is recorded, and the next one starts.
TaskOutcomes run_tasks(const Communicator& comm, const Sweep& sweep, const std::vector<Index>& tasks,
                       const TaskHost& host);

}  // namespace mechgraph
