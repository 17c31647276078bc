#pragma once

#include "base/typed_json.hpp"
#include "job/cost/machine.hpp"
#include "job/document/document.hpp"

// Finished stages are left out of an estimate. An interrupted stage counts in full, and so do `circuit patch`,
// `features`, `explain` and `study`. If the folder holds results, or the command is given runs or circuits, a dry run
// reads the corpus and any weights outside the hub's cache whole, to compare their hashes as the job would.

namespace mechgraph {

/// A piece of a job, as its driver estimates it.
struct Work {
  /// Pieces of one name are one row of the estimate.
  std::string name;
  /// The FLOPs of the products on the device, over all ranks.
  double flop = 0;
  /// The most that a rank holds on its device, and what it holds on the host beside that. On a CPU they add up.
  Index device_bytes = 0, host_bytes = 0;
  /// What it adds to the job's folder.
  double disk_bytes = 0;
  /// The time of work on the host that is no product, over all threads of all ranks.
  double core_seconds = 0;
};

struct Cost {
  double flop = 0;
  /// The peaks of one rank, the second with the program itself. Without a GPU, all is on the host.
  Index device_bytes = 0, host_bytes = 0;
  Index disk_bytes = 0;
  double seconds = 0;

  /// Adds the cost of work that follows this.
  void add(const Cost& later);
};
MECHGRAPH_JSON(Cost, flop, device_bytes, host_bytes, disk_bytes, seconds)

struct StageCost : Cost {
  std::string name;
};
MECHGRAPH_JSON_DERIVED(StageCost, Cost, name)

/// What an estimate assumes of a `Machine`.
struct AssumedMachine {
  /// "cpu" or "gpu".
  std::string device;
  std::string precision;
  Index ranks, threads;
  /// Each rank's budget. Null for no limit.
  Nullable<Index> budget_bytes;
  double flop_per_second;

  bool operator==(const AssumedMachine&) const = default;
};
MECHGRAPH_JSON(AssumedMachine, device, precision, ranks, threads, budget_bytes, flop_per_second)

/// The result of every dry run: what a job has yet to do. Its own `Cost` is that of all stages.
struct JobCost : Cost {
  std::vector<StageCost> stages;
  /// Only a sweep has several machines.
  std::vector<AssumedMachine> machines;
  /// The corpus's size, for a job that reads one.
  std::optional<Index> tokens;
  /// The circuits that a job searches for.
  std::optional<Index> runs;
  /// The most that it has in its folder for a while, beyond `disk_bytes`.
  Index passing_disk_bytes = 0;
  /// What the job will download into the hub's cache.
  Index download_bytes = 0;
  /// The free disk where the job writes. Unset if it writes nothing.
  std::optional<Index> free_bytes;
  /// What the figures assume, and what could not be checked.
  std::vector<std::string> notes;
  /// What may yet stop the job.
  std::vector<std::string> warnings;

  void add(const Machine& machine, const Work& work);
  /// Adds files that are removed again, such as "checkpoints".
  void add_passing_files(std::string_view name, Index bytes);
  Index peak_disk_bytes() const { return disk_bytes + passing_disk_bytes; }
  /// A text that is added twice is kept once.
  void add_note(const std::string& text);
  void add_warning(const std::string& text);
  /// For a check of the job's whose inputs can only be guessed. What it refuses becomes a warning, after `condition`.
  void warn_if_refused(std::string_view condition, const std::function<void()>& check);

  /// The FLOPs and the time, in one line.
  std::string headline() const;
  Document document() const;
};
MECHGRAPH_JSON_DERIVED(JobCost, Cost, stages, machines, tokens, runs, passing_disk_bytes, download_bytes, free_bytes,
                       notes, warnings)

}  // namespace mechgraph
