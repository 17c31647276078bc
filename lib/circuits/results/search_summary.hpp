#pragma once

#include "circuits/results/circuit_file.hpp"
#include "circuits/results/overlap.hpp"
#include "job/document/chart.hpp"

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
  std::optional<std::vector<SizePoint>> sizes;

  /// Refuses a file that no search wrote.
  static FoundCircuit of(const CircuitFile& circuit, const Path& folder);
  ScoreRow row(const std::string& name, const std::string& ablation) const;
};
MECHGRAPH_JSON_DERIVED(FoundCircuit, CircuitScores, file, seed, converged, warning, seconds, validation, polish, sizes)

/// The summary.json of `circuit discover` and `circuit polish`.
struct SearchSummary : CircuitSetting {
  std::string format;
  Index version = 0;
  /// See `SearchJob::fingerprint`. Summaries of format version 1 have none, but their circuits do.
  std::optional<std::string> fingerprint;
  std::string method;
  bool repel = false;
  std::vector<FoundCircuit> circuits;
  EdgeOverlapOfSet overlap;
};
MECHGRAPH_JSON_DERIVED(SearchSummary, CircuitSetting, format, version, fingerprint, method, repel, circuits, overlap)

/// A circuit with its search's curve of sizes, if it has one.
struct SizedCircuit {
  std::string name;
  CircuitScores scores;
  std::optional<std::vector<SizePoint>> sizes;
};
/// A line for each curve, and a dot for each circuit itself.
Chart size_chart(const std::vector<SizedCircuit>& circuits);

Document search_document(const SearchSummary& summary);

}  // namespace mechgraph
