#pragma once

#include "circuits/studies/study.hpp"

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

  const StudyCost& cost() const { return cost_; }
  /// The number of groups of searches. Groups can run apart, as the elements of a Slurm array.
  Index groups() const { return std::ssize(context_.plan.groups); }
  /// The cost, and each search's `folder` and `runs`.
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

  std::vector<CircuitStudy> studies_;
  CircuitStudy study_;
  StudyContext context_;
  StudyCost cost_;
  std::vector<Path> own_inputs_;
};

}  // namespace mechgraph
