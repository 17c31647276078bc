#pragma once

#include "circuits/graph/circuit_file.hpp"
#include "circuits/pipeline/experiment.hpp"

namespace mechgraph {

/// For the commands that score circuit files.
struct GivenSettings {
  /// What is unset there comes from the circuits' records.
  ExperimentSettings experiment;
  bool any_model = false;

  Options options();
};

/// Circuit files, with the model, task and ablation to score them on.
struct GivenCircuits {
  /// Collective. Fetches and checks all inputs, but does not load the weights yet. Refuses files that record different
  /// values for an option that is unset.
  GivenCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& paths,
                const GivenSettings& settings);

  /// The experiment's record, and `files`.
  Json record() const;

  std::vector<CircuitFile> files;
  Experiment experiment;
  /// Without the excluded edges.
  std::vector<Circuit> circuits;
};

/// Circuit files on their own.
struct CircuitSet {
  std::vector<Path> paths;
  EdgeGraph graph;
  std::vector<Circuit> circuits;
  /// What mechgraph recorded in each file.
  std::vector<Json> records;

  /// As `describe_overlap` gives it, with each circuit's `file`.
  Json overlap() const;
};

/// The graph is that of the first file that records one, else that of `model` if it is named, else GPT-2 small's. Not
/// collective.
CircuitSet read_circuits(const std::vector<Path>& paths, const ModelSettings& model = {});

}  // namespace mechgraph
