#pragma once

#include "engine/compute/device.hpp"
#include "features/pipeline/run_writer.hpp"

namespace mechgraph {

enum class RunDepth {
  activations,
  maps,  ///< and the graphs before them, and the tables
};

/// Gets each job's hook, and whether any of their results may change.
using BeforeWriting = std::function<void(const std::vector<std::string>& hooks, bool may_change)>;

/// Collective. Skips the stages whose outputs match, and collects for all jobs in as few passes of a model as it can.
/// Nothing is written until the inputs have been checked; `before_writing` is called then.
/// Returns the content of each summary.json, on the root.
std::vector<RunSummary> run_jobs(const std::vector<RunJob>& jobs, RunDepth depth, const Device& device,
                                 const BeforeWriting& before_writing = {});

// These take jobs whose outputs are previews. They refuse what `run_jobs` would, but load no weights and write nothing.

/// On one rank. Adds what `run_jobs` has yet to do. Returns the size of each job's activations.
std::vector<ActivationSize> add_run_costs(const std::vector<RunJob>& jobs, RunDepth depth, const Machine& machine,
                                          const Machine& for_analysis, JobCost& cost);
/// Collective. Whether the job has to collect, or to check the health of the activations that it has.
bool needs_weights(const RunJob& job, CheckedTexts& texts);

}  // namespace mechgraph
