#pragma once

#include "base/json.hpp"
#include "compute/device.hpp"
#include "features/results/settings.hpp"
#include "storage/output.hpp"

namespace mechgraph {

/// One dictionary's run.
struct RunJob {
  Output* out;
  RunSettings settings;
  /// Within a set, for messages.
  std::string name;
};

enum class RunDepth {
  activations,
  maps,  ///< and the graphs before them, and the tables
};

/// Collective. Skips the stages whose outputs match, and collects for all jobs in as few passes of a model as it can.
/// Nothing is written until the inputs have been checked; `before_writing` is called then, with each job's hook.
/// Returns the content of each summary.json, on the root.
std::vector<Json> run_jobs(const std::vector<RunJob>& jobs, RunDepth depth, const Device& device,
                           const std::function<void(const std::vector<std::string>&)>& before_writing = {});

/// Refuses a file of the user's that a run would replace, before the work starts.
void claim_run_files(OwnFiles& files, const RunSettings& settings);

}  // namespace mechgraph
