#pragma once

#include "circuits/results/circuit_file.hpp"
#include "circuits/results/overlap.hpp"

namespace mechgraph {

/// A search's circuit, as a summary or a study lists it.
struct FoundCircuit : CircuitScores {
  /// Relative to the folder of the summary or study.
  std::string file;
  Index seed = 0;
  bool converged = false;
  std::optional<std::string> warning;
  double seconds = 0;
  Nullable<ValidationScores> validation;
  Nullable<std::vector<PolishCut>> polish;

  /// Refuses a file that no search wrote.
  static FoundCircuit of(const CircuitFile& circuit, const Path& folder);
  ScoreRow row(const std::string& name, const std::string& ablation) const;
};
MECHGRAPH_JSON_DERIVED(FoundCircuit, CircuitScores, file, seed, converged, warning, seconds, validation, polish)

/// The summary.json of `circuit discover` and `circuit polish`.
struct SearchSummary : CircuitSetting {
  std::string format;
  Index version = 0;
  /// See `search_fingerprint`. Summaries of format version 1 have none, but their circuits do.
  std::optional<std::string> fingerprint;
  std::string method;
  bool repel = false;
  std::vector<FoundCircuit> circuits;
  EdgeOverlapOfSet overlap;
};
MECHGRAPH_JSON_DERIVED(SearchSummary, CircuitSetting, format, version, fingerprint, method, repel, circuits, overlap)

Document search_document(const SearchSummary& summary);

}  // namespace mechgraph
