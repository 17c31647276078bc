#pragma once

#include "circuits/analysis/core.hpp"
#include "circuits/analysis/necessity.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/results/census_result.hpp"
#include "circuits/results/faithfulness_result.hpp"

namespace mechgraph {

// The drivers of the commands that score given circuits. All are collective.

/// The option --split. "auto" is the test split, or the whole of a task file that the first circuit was not found on.
/// "auto" and "test" leave out the prompts that a search has seen.
Option split_option(std::string& split);
/// An evaluator on the split that `name`, a value of --split, picks. Records the split in `setting`.
Evaluator on_split(const Communicator& comm, GivenCircuits& given, const std::string& name, GivenSetting& setting);

struct CircuitEvaluation {
  GivenSetting setting;
  CircuitScores scores;
};

/// The scores of the first circuit, or of its complement.
CircuitEvaluation evaluate_circuit(const Communicator& comm, GivenCircuits& given, const std::string& split,
                                   bool complement);

struct FaithfulnessSettings {
  std::string split = "auto";
  /// Whether to negate the scores. If unset, validation decides for a file that is not mechgraph's.
  std::optional<bool> negate;
  bool random = true;
  Index seed = 42;

  Options options();
};

/// MIB's curves, CPR and CMD for the scores in the first file.
EdgeFaithfulness measure_faithfulness(const Communicator& comm, GivenCircuits& given,
                                      const FaithfulnessSettings& settings);

CoreResult find_core_of(GivenCircuits& given, const CoreSettings& settings);

/// Without `necessity` it only counts, and runs no model.
CensusResult take_census(GivenCircuits& given, const std::optional<NecessitySettings>& necessity);

// For a dry run: about how many forward passes of a prompt each of those makes. They refuse the same prompts and files.

double passes_of_evaluation(const Communicator& comm, GivenCircuits& given, const std::string& split);
double passes_of_faithfulness(const Communicator& comm, GivenCircuits& given, const FaithfulnessSettings& settings);
double passes_of_core(GivenCircuits& given, const CoreSettings& settings);
double passes_of_census(GivenCircuits& given, const NecessitySettings& necessity);

}  // namespace mechgraph
