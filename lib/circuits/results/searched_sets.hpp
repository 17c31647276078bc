#pragma once

#include "circuits/results/search_summary.hpp"

// The searches of a study. docs/files.md lists the main keys.

namespace mechgraph {

/// The mean and range of the values that are not NaN. All three are NaN if there is no such value.
struct MeanAndRange {
  double mean = 0, min = 0, max = 0;

  static MeanAndRange of(std::vector<double> values);
  template <typename Rows, typename Projection>
  static MeanAndRange of(const Rows& rows, Projection value) {
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](const auto& row) { return 1.0 * std::invoke(value, row); });
    return of(std::move(values));
  }
};
MECHGRAPH_JSON(MeanAndRange, mean, min, max)

/// The runs of EAP, each cut to its top edges: the mean accuracy, and the mean IoUs of a pair.
struct TopEdgeOverlap {
  Index edges = 0;
  double accuracy = 0, iou = 0, chance_iou = 0, layer_chance_iou = 0;
};
MECHGRAPH_JSON(TopEdgeOverlap, edges, accuracy, iou, chance_iou, layer_chance_iou)

/// One search's circuits, listed after the circuits that it avoids.
struct SearchedSet : CircuitSetting {
  std::string name, variant, method;
  RecordedOptions options;
  std::vector<FoundCircuit> circuits;
  EdgeOverlapOfSet overlap;
  MeanAndRange edges, density, accuracy, complement_accuracy, pair_iou;
  /// Set only by the study eap-names.
  std::optional<std::vector<TopEdgeOverlap>> top_edges;

  /// `files` lie within the study's `folder`.
  static SearchedSet of(const std::vector<Path>& files, const Path& folder, std::string name, std::string variant);
};
MECHGRAPH_JSON_DERIVED(SearchedSet, CircuitSetting, name, variant, method, options, circuits, overlap, edges, density,
                       accuracy, complement_accuracy, pair_iou, top_edges)

/// The searches that any study's result may have.
struct StudySearches {
  std::optional<std::vector<SearchedSet>> sets, without_core;

  std::vector<SearchedSet> all() const;
  /// Whether the circuits that these searches describe are still in the study's folder. A later study there may have
  /// replaced them.
  bool are_in(const Path& folder) const;
};
MECHGRAPH_JSON(StudySearches, sets, without_core)

/// The summary.json of `circuit study`.
struct CircuitStudiesSummary {
  std::string format;
  Index version = 0;
  std::vector<std::string> studies;
};
MECHGRAPH_JSON(CircuitStudiesSummary, format, version, studies)

/// A percentage with the two decimals that the intersection of many circuits needs.
std::string fine_percentage(double share);

/// A row for each circuit.
Document set_circuits_document(const std::vector<SearchedSet>& sets);
/// A row for each set, and then one for each circuit.
Document searched_sets_document(const std::vector<SearchedSet>& sets);

}  // namespace mechgraph
