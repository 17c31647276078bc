#pragma once

#include "circuits/studies/study.hpp"

// Each study has the size "paper" or "small". `pairs` has 9 tasks, or IOI, AGA, ANA and DNA. `many` has 20 runs of 9
// tasks on GPT-2 and Pythia-160M, or 5 runs of ANA on GPT-2. `acdc-order`, `eap-names` and `pruning-loss` have 10 runs
// or 2, `core` and `features` 20 or 2, `uniqueness` of sheaves 5 each way or 2, and `linearity` 256 prompts or 48. At
// the small size, generated tasks have 100 validation and 200 test prompts.

namespace mechgraph {

/// The studies that need no dictionary.
std::vector<CircuitStudy> studies_of_edges();

/// A study with its inputs fetched and checked. Every member that is not const is collective.
class PreparedStudy {
 public:
  /// `name` picks one of the `studies`, which share the folder. Loads no weights and writes nothing. `settings` must
  /// outlive it.
  PreparedStudy(const Communicator& comm, std::vector<CircuitStudy> studies, const std::string& name,
                const CircuitStudySettings& settings, const Destination& out);

  /// The cost of all searches, done or not, and of the analysis. Refuses what the machine has no room for.
  JobCost cost(const Machine& machine) const;
  /// The number of groups of searches. Groups can run apart, as the elements of a Slurm array.
  Index groups() const { return std::ssize(context_.plan.groups); }
  /// Its name, and each search's `folder` and `runs`.
  Json description() const;

  /// The task files and the circuits that it reads.
  std::vector<Path> input_files() const;

  /// Runs only the groups numbered `share`, `share + shares` and so on.
  void run_share(const Device& device, Index share, Index shares);
  /// Runs the searches that are not done, then the analysis. Writes NAME.json and NAME.md, and returns the JSON.
  Json run(Output& output, const Device& device);
  Document document(const Json& result) const;

 private:
  JobPlan job_plan() const;
  /// Checks the inputs of all workloads, and keeps their sizes. Returns the hash of their models, tasks and exclusions.
  std::string measure_workloads();

  std::vector<CircuitStudy> studies_;
  CircuitStudy study_;
  StudyContext context_;
  std::vector<Workload> workloads_;
  /// By the options of a workload's experiment.
  std::map<std::string, EdgeWork> sizes_;
  std::vector<Path> own_inputs_;
};

}  // namespace mechgraph
