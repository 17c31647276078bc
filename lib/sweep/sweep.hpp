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

  /// Without `force`, these are what sweep.ini holds.
  Options options();
};

/// A grid of runs or of searches for circuits. A task is one point, with its own folder.
class Sweep {
 public:
  struct Status {
    /// "done", "failed", or "missing": not started, not ended, or done with other options or inputs.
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
  /// Of these tasks, the first for each such folder.
  std::vector<Index> collectors(const std::vector<Index>& tasks) const;

  Status status(Index task) const;
  /// `files` are the task's.
  void record(OwnFiles& files, Index task, const Status& status) const;
  std::vector<Index> all_tasks() const;
  std::vector<Index> unfinished_tasks() const;

  /// sweep.ini, from which jobs read the sweep, so that a later edit of the user's config does not reach them.
  Path config() const { return out().folder / "sweep.ini"; }
  /// Refuses to go on with a sweep that was begun under other defaults.
  void write_config() const;

  /// The sweep's own folder, which a job holds only briefly. Refuses one that another command wrote.
  OwnFiles open(Locking locking = Locking::patiently) const { return {out(), sweep_format, input_files(), locking}; }

  /// Of all tasks, as far as they can be listed.
  const std::vector<Path>& input_files() const;

  /// Refuses to go on if the finished tasks were made under other defaults, as by an earlier release.
  void require_equal_defaults() const;

 private:
  std::string fingerprint(Index task) const;
  /// Whether a finished task's inputs are still the same. Where they cannot be read, they count as that.
  bool has_same_inputs(Index task, const Json& summary) const;

  mutable std::optional<std::vector<Path>> input_files_;
  /// By folder of activations, its checksum; by the options of a task file, the identity of its items.
  mutable std::map<std::string, Json> contents_;
  SweepSettings settings_;
  std::vector<GridPoint> points_;
};

}  // namespace mechgraph
