#pragma once

#include <map>
#include <set>
#include "circuits/pipeline/experiment.hpp"
#include "circuits/results/circuit_file.hpp"

namespace mechgraph {

/// For the commands that score circuit files.
struct GivenSettings {
  /// Options that are unset here are taken from the circuits' records.
  ExperimentSettings experiment;
  bool any_model = false;

  Options options();
};

/// The settings, with what is unset taken from the files' records.
ExperimentSettings filled_from(const std::vector<CircuitFile>& files, ExperimentSettings settings);

/// Circuit files, with the model, task and ablation to score them on.
struct GivenCircuits {
  /// Collective. Fetches and checks all inputs, but does not load the weights yet. Refuses files that record different
  /// values for an option that is unset.
  GivenCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& paths,
                const GivenSettings& settings);

  /// The setting for a result, with its split still unset.
  GivenSetting setting() const;

  /// The record for a list of edges taken from these circuits, by a search that has also seen the given prompts.
  CircuitRecord list_record(Prompts training = {}, Prompts validation = {}) const;

  /// The hashes of the prompts that the circuits' searches trained on, or with Split::validation validated on.
  std::set<std::string> seen_hashes(Split split) const;

  /// Collective. The prompts of a split, without those that the searches have seen: in test none that they trained or
  /// validated on, and in validation none that they trained on. The result may have none. `left_out` gets their number.
  Evaluator unseen(Split split, Index& left_out);

  std::vector<CircuitFile> files;
  Experiment experiment;
  /// The circuit of each file, without the excluded edges.
  std::vector<Circuit> circuits;

 private:
  /// Refuses a circuit that may have been found on the prompts, and whose record cannot tell on which.
  void require_known_prompts() const;

  Communicator comm_;
  std::map<Split, std::vector<Prompt>> unseen_;
};

}  // namespace mechgraph
