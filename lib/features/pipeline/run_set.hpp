#pragma once

#include "features/pipeline/run.hpp"
#include "features/pipeline/run_request.hpp"
#include "job/set_output.hpp"

namespace mechgraph {

/// The run, or the set of runs, that a request asks for. All calls are collective.
class RunSet {
 public:
  RunSet(const Communicator& comm, const Destination& out, RunRequest request, Locking locking = Locking::at_once);

  const std::vector<RunMember>& members() const { return members_; }
  SetOutput& output() { return output_; }

  /// As `run_jobs`.
  std::vector<RunSummary> run(RunDepth depth, const Device& device);
  /// As `add_run_costs`, on a set that was made with `Locking::none`.
  JobCost cost(RunDepth depth, const Machine& machine, const Machine& for_analysis);
  /// The input files of all members. Not collective.
  std::vector<Path> input_files() const;

 private:
  /// Takes the set's folder.
  std::vector<RunJob> open();

  Communicator comm_;
  RunRequest request_;
  std::vector<RunMember> members_;
  SetOutput output_;
};

}  // namespace mechgraph
