#pragma once

#include "circuits/pipeline/search.hpp"

namespace mechgraph {

/// Finds the circuits of a search, one run at a time.
class SearchRuns {
 public:
  /// Collective over all ranks. Checks the task, loads the model and draws the prompts. `search` must outlive this.
  explicit SearchRuns(SearchJob& search);

  /// Collective over `team`. Writes the run's circuit, and removes its checkpoints.
  void run(const Communicator& team, Index run, const SharedFiles& files);

 private:
  /// A run's circuit, and what it was before its polish.
  struct Found {
    Discovery discovery;
    std::optional<Circuit> unpolished;
    std::optional<std::vector<PolishCut>> cuts;
  };

  // Collective over `team`.
  Problem problem_of(const Communicator& team, Index run, Prompts training, const Path& folder);
  Discovery discover(const Communicator& team, Index run, const Problem& problem, const SharedFiles& files);
  void polish(Index run, const Problem& problem, const SharedFiles& files, Found& found) const;
  /// The curve of the top edges by the method's scores, for a search that looks for the model's own circuit.
  std::optional<std::vector<SizePoint>> sizes_of(const Communicator& team, const Problem& problem,
                                                 const Found& found) const;
  /// The run's record, complete but for `seconds`.
  CircuitRecord record_of(const Communicator& team, const Problem& problem, const Found& found);

  SearchJob* search_;
  Experiment* experiment_;
  /// With `task.check` false, what the check would have refused. No circuit then counts as converged.
  std::string task_fault_;
  /// The test prompts, without those that the searches of the given circuits have seen.
  Prompts test_;
};

}  // namespace mechgraph
