#pragma once

#include "features/pipeline/health_check.hpp"
#include "features/pipeline/run_request.hpp"
#include "features/probes/tasks.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// Sparse probes of some dictionaries on labelled files: found and checked, but not yet loaded.
class ProbeJob {
 public:
  /// Collective. `names` are the members' in the result.
  ProbeJob(const Communicator& comm, const std::vector<RunMember>& members, std::vector<std::string> names,
           ProbeSettings settings);

  /// For dictionaries that `evaluate` has checked on its corpus.
  void skip_health_checks() { std::ranges::fill(rules_, HealthRule::passed); }
  void add_cost(const Machine& machine, JobCost& cost) const;
  /// Collective. Fills in all that `evaluation` says of probes. The files are dealt to the ranks.
  void run(const Device& device, Evaluation& evaluation) const;

 private:
  /// Members of one model, context size and rule for BOS share a pass, as far as memory allows.
  Ragged<Index> passes(const Device& device) const;
  std::vector<PassMember> needs_of(std::span<const Index> members, const Device& device) const;
  /// The hook's name, with what else tells a member's raw activations from another's.
  std::string reading_of(Index member) const;
  void name_features(Evaluation& evaluation) const;

  Communicator comm_;
  std::vector<std::string> names_;
  ProbeSettings settings_;
  Index seed_;
  std::vector<PretrainedDictionary> dictionaries_;
  std::vector<HealthRule> rules_;
  /// By member: the run that names its features, or empty.
  std::vector<Path> runs_;
};

}  // namespace mechgraph
