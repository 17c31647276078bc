#pragma once

#include "circuits/pipeline/discover.hpp"
#include "features/results/settings.hpp"
#include "sweep/grid.hpp"

namespace mechgraph {

struct SweepSettings {
  enum class Command { run, circuit_discover };

  Destination out;
  Command command = Command::run;
  Grid grid;

  /// All of these but `force` are what sweep.ini holds.
  Options options();
};

/// A grid of runs or of searches for circuits. A task is one point, with its own folder.
class Sweep {
 public:
  struct Status {
    /// "done"; "failed"; "outdated", if it was done on other inputs; or "missing", if it has not ended with these
    /// options.
    std::string state;
    std::string error;
  };

  /// Checks every point's options. Of the inputs it reads only which members a set has, and it writes nothing.
  explicit Sweep(SweepSettings settings);

  Index size() const { return std::ssize(points_); }
  const Destination& out() const { return settings_.out; }
  bool is_of_runs() const { return settings_.command == SweepSettings::Command::run; }
  const GridPoint& point(Index task) const { return points_[task]; }
  Path folder(Index task) const { return out().folder / "points" / points_[task].name(); }
  RunSettings run_settings(Index task) const;
  DiscoverSettings discover_settings(Index task) const;

  /// The folder of activations that a task shares with those of its model, dictionary and corpus. Empty if it has none
  /// to collect.
  Path collection(Index task) const;
  /// For each folder of activations that these tasks need, the first task that needs it.
  std::vector<Index> collectors(const std::vector<Index>& tasks) const;

  Status status(Index task) const;
  /// Call it on the root. Stores how a task ended. `out` is the task's output.
  void record(Output& out, Index task, const Status& status) const;
  std::vector<Index> all_tasks() const;
  std::vector<Index> unfinished_tasks() const;

  /// sweep.ini, from which jobs read the sweep, so that a later edit of the user's config does not reach them.
  Path config() const { return out().folder / "sweep.ini"; }
  void write_config() const;

  /// Runs `work` in the sweep's own folder, which a job holds only briefly. Refuses one that another command wrote.
  void in_folder(const std::function<void(Output&)>& work, Locking locking = Locking::patiently) const;
  void check_folder() const {
    in_folder([](Output& /*out*/) {}, Locking::none);
  }
  /// The input files of all tasks, as far as they can be listed.
  const std::vector<Path>& input_files() const;

  /// False for a sweep that an earlier release has finished. Refuses one that it has only begun, since the defaults of
  /// the other tasks could differ. With `force`, all tasks are this release's to run.
  bool has_tasks_to_run() const;

  /// The content of a task's task.json.
  struct Record;

 private:
  /// None if the task has not ended with the options that it has now.
  std::optional<Record> record_of(Index task) const;
  /// A hash of all of a task's options, with the defaults, and of the circuit files that they name.
  std::string fingerprint(Index task) const;
  /// The hashes of a task's model, dictionary, corpus or task file: as the summary of its result has them, and as they
  /// are now.
  std::string stored_inputs(Index task) const;
  std::string current_inputs(Index task) const;
  /// Where the inputs cannot be read, as in a copy from a cluster, the tasks that share them must agree on them.
  bool has_same_inputs(Index task) const;

  mutable std::optional<std::vector<Path>> input_files_;
  /// `current_inputs`, by the options that name them.
  mutable std::map<std::string, std::string> inputs_;
  SweepSettings settings_;
  std::vector<GridPoint> points_;
};

}  // namespace mechgraph
