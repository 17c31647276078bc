#pragma once

#include "command.hpp"

namespace mechgraph {

struct Call;

/// --dry-run, and the options that describe the machine to plan for.
struct DryRunSettings {
  bool is_on = false;
  std::optional<Index> nodes, ranks, gpu_memory, node_memory;
  std::optional<double> tflops;

  Options options();
  /// Refuses the others without --dry-run, since the job itself would then start.
  void check() const;
  /// The hardware, with what these options give in place of its own.
  Hardware applied_to(Hardware hardware) const;
};

/// `Command::plan` for a call, with the downloads, the free disk and the missing files added to its cost. A call with
/// --dry-run downloads no weights and no data. `job` is that of the calling rank, which works alone.
PlannedJob plan_call(const Call& call, const Job& job, Platform platform);

/// What a call with --dry-run prints.
Result describe_plan(const PlannedJob& planned);

/// Collective. A call with --dry-run, planned for this job's machine.
Result dry_run(const Call& call, const Job& job);

}  // namespace mechgraph
