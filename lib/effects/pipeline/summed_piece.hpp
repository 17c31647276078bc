#pragma once

#include "base/memory.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// Sums over prompts, which are kept in pieces/NAME.h5.
struct SummedPiece {
  std::string name;
  /// The fingerprint of the piece's file starts with this one.
  std::string fingerprint;
  Index size;
  /// As in `Stage`.
  std::vector<std::string> dependents;
};

/// The work that fills a `SummedPiece`: the same jobs for each batch of prompts.
struct BatchJobs {
  using AddJob = std::function<void(Index job, std::span<double> sums)>;

  std::vector<Range> batches;
  Index jobs;
  /// Does what the jobs of a batch share. A rank calls it once for each batch that it works on. Neither this nor a job
  /// may communicate.
  std::function<AddJob(Index batch)> start;
  /// Collective and optional. It is called before the first job, so not if the sums are done.
  std::function<void()> check;
};

/// Collective. A stage that deals the jobs to the ranks in turn, and goes on from its checkpoint. All get the sums.
std::vector<double> sum_over_batches(Output& out, const SummedPiece& piece, const BatchJobs& work);

/// For a `JobPlan`: the files that match `pattern` belong to the job with this fingerprint. When files of another job
/// are removed, all pieces and the `tables` go with them.
CostlyFiles costly_sums(std::string pattern, std::string fingerprint, std::vector<std::string> tables);

/// Refuses `size` sums that do not fit the host's memory.
void require_room_for_sums(Index size, const std::string& name, const Budget& host);

}  // namespace mechgraph
