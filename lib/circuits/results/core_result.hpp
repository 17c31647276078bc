#pragma once

#include "circuits/results/overlap.hpp"
#include "circuits/results/scores.hpp"
#include "circuits/results/setting.hpp"

// The result of `circuit core`. docs/files.md lists the main keys.

namespace mechgraph {

/// The intersection of the first `circuits` circuits, and the scores of its edges that lie on a path.
struct ScoredIntersection : EdgeOverlap {
  Index circuits = 0, on_paths = 0;
  double accuracy = 0, complement_accuracy = 0;
  AccuracyInterval interval{};
  Nullable<ControlScores> interchange;
};
MECHGRAPH_JSON_DERIVED(ScoredIntersection, EdgeOverlap, circuits, on_paths, accuracy, complement_accuracy, interval,
                       interchange)

/// How the core was sought, on validation.
struct CoreSearchRecord {
  Index pool = 0, trials = 0, items = 0;
  bool exhaustive = false;
  double min_accuracy = 0, constant_accuracy = 0, accuracy = 0;
};
MECHGRAPH_JSON(CoreSearchRecord, pool, trials, items, exhaustive, min_accuracy, constant_accuracy, accuracy)

/// The full model without some edges of the core.
struct CoreRemoval {
  std::vector<std::string> removed;
  double accuracy = 0;
  AccuracyInterval interval{};
};
MECHGRAPH_JSON(CoreRemoval, removed, accuracy, interval)

struct CircuitWithoutCore {
  Index edges = 0, core_edges = 0;
  double accuracy = 0, accuracy_without_core = 0;
};
MECHGRAPH_JSON(CircuitWithoutCore, edges, core_edges, accuracy, accuracy_without_core)

struct CoreResult : GivenSetting {
  std::vector<ScoredIntersection> cumulative;
  /// Unset for a core that the user gave.
  std::optional<CoreSearchRecord> search;
  bool found = false;
  std::vector<std::string> edges;
  // This field and those below are set only if a core was found.
  std::optional<bool> reads_input;
  std::optional<CircuitScores> scores;
  std::optional<std::vector<CoreRemoval>> removals;
  std::optional<std::vector<CircuitWithoutCore>> circuits;
};
MECHGRAPH_JSON_DERIVED(CoreResult, GivenSetting, cumulative, search, found, edges, reads_input, scores, removals,
                       circuits)

/// Up to this many edges, every subset of a core is removed in turn, at one pass of the full model each. From a larger
/// core, only single edges and the whole are removed.
inline constexpr Index most_for_all_removals = 6;

Document core_document(const CoreResult& result);

}  // namespace mechgraph
