#pragma once

#include "effects/pipeline/explanation.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

struct ExplainSettings {
  SplitSettings split;
  /// One of `within_names`, or "auto".
  std::string within = "auto";

  Options options();
};

/// The driver of `circuit explain`.
class ExplainedCircuits {
 public:
  /// Collective. Fetches and checks all inputs, but loads no weights.
  ExplainedCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& files,
                    ExplainSettings settings);

  JobPlan plan(const Path& folder) const;
  /// The dry run: estimates `run`, and refuses what `run` would. It counts all circuits, done or not.
  JobCost cost(Output& preview, const Machine& machine);

  /// Collective. Does what the folder lacks. Only the root's result lists features.
  ExplainedResult run(Output& out);

 private:
  /// Collective. Scores a circuit's edges where the settings and the dictionaries' fit say, and gives `entry` the
  /// figures.
  Explanation explain(Output& out, Index number, Prompts prompts, ExplainedCircuit& entry);

  ExplainSettings settings_;
  std::vector<Path> files_;
  SplitCircuits circuits_;
  /// Where each circuit is scored first.
  Within within_;
  std::string fingerprint_;
};

}  // namespace mechgraph
