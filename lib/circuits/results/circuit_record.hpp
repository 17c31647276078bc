#pragma once

#include "circuits/results/scores.hpp"
#include "circuits/results/setting.hpp"

namespace mechgraph {

/// The accuracies on which a search's verdict rests.
struct ValidationScores {
  Index items = 0;
  double accuracy = 0, full_accuracy = 0;
  /// See `baseline_accuracy`.
  std::optional<double> baseline_accuracy;
};
MECHGRAPH_JSON(ValidationScores, items, accuracy, full_accuracy, baseline_accuracy)

struct CutValidation {
  double loss = 0, accuracy = 0;
};
MECHGRAPH_JSON(CutValidation, loss, accuracy)

/// A cut that the polish tried.
struct PolishCut {
  Index edges = 0;
  double loss = 0;
  bool kept = false;
  std::optional<CutValidation> validation;
};
MECHGRAPH_JSON(PolishCut, edges, loss, kept, validation)

/// A point of a search's training curve.
struct SearchStep {
  Index step = 0;
  float loss = 0;
  Index edges = 0;
};
MECHGRAPH_JSON(SearchStep, step, loss, edges)

/// The circuit of a search's top edges, on the first test prompts.
struct SizePoint {
  Index edges = 0;
  double kl = 0, accuracy = 0;
};
MECHGRAPH_JSON(SizePoint, edges, kl, accuracy)

/// Options by name, as `values_of` gives them: text, or a list for an option that repeats.
using RecordedOptions = std::map<std::string, Json>;

/// What mechgraph keeps in a circuit's file; docs/files.md describes the keys. A list of edges has only those that say
/// how to score it, and another tool's file has none.
struct CircuitRecord {
  std::optional<CircuitModel> model;
  std::optional<CircuitTask> task;
  std::optional<std::string> ablation, method;
  std::optional<RecordedOptions> options;
  /// The edges that the search had to leave off: by name, or as the circuit files that hold them.
  std::optional<std::vector<std::string>> excluded, excluded_files;
  /// The hashes of the prompts that the search saw, parted by spaces.
  std::optional<std::string> training_prompts, validation_prompts;
  /// In a list of edges: the folder of the search that it came from.
  std::optional<std::string> search;

  std::optional<CircuitScores> scores;
  std::optional<ValidationScores> validation;
  std::optional<std::vector<PolishCut>> polish;
  std::optional<std::vector<SearchStep>> curve;
  std::optional<std::vector<SizePoint>> sizes;
  std::optional<Index> seed;
  std::optional<bool> converged;
  std::optional<double> seconds;
  std::optional<std::string> split, warning, written_by, fingerprint;

  /// The value that the search had for an option that takes one. Empty if none is recorded.
  std::string option(const std::string& name) const {
    if (!options) return "";
    const auto found = options->find(name);
    return found != options->end() && found->second.is_string() ? found->second.get<std::string>() : "";
  }
};
MECHGRAPH_JSON(CircuitRecord, model, task, ablation, method, options, excluded, excluded_files, training_prompts,
               validation_prompts, search, scores, validation, polish, curve, sizes, seed, converged, seconds, split,
               warning, written_by, fingerprint)

}  // namespace mechgraph
