#pragma once

#include "circuits/pipeline/experiment.hpp"

namespace mechgraph {

struct EvaluateSettings {
  /// What is unset there comes from the circuit's record.
  ExperimentSettings experiment;
  bool complement = false;
  std::string split = "auto";
  bool any_model = false;

  Options options();
};

/// Collective. Fetches and checks what `evaluate_circuit` would, without loading weights.
void check_evaluation(const Communicator& comm, const Path& file, EvaluateSettings settings);

/// Collective. The scores of the circuit in `file`, as `assess` gives them.
Json evaluate_circuit(const Communicator& comm, const Device& device, const Path& file, EvaluateSettings settings);

/// The overlap of circuit files, as `describe_overlap` gives it. The graph is that of the first file that records one,
/// else that of `model` if it is named, else GPT-2 small's. Not collective.
Json compare_circuits(const std::vector<Path>& files, const ModelSettings& model);

}  // namespace mechgraph
