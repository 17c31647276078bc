#pragma once

#include "circuits/results/core_result.hpp"
#include "circuits/results/searched_sets.hpp"

// The results of `circuit study`, and their documents. docs/files.md lists the main keys. The studies that only
// repeat a search have `StudySearches` as their result.

namespace mechgraph {

struct CoreStudyResult : CoreResult {
  /// The chain that the core was sought in, unless the user gave the circuits, and the searches without the core.
  std::optional<std::vector<SearchedSet>> sets, without_core;
};
MECHGRAPH_JSON_DERIVED(CoreStudyResult, CoreResult, sets, without_core)

/// How well the summed effects predict the model when random edges are cut.
struct LinearExpansion {
  double share = 0;
  Index cut = 0;
  double change = 0, error = 0, same_answer = 0;
};
MECHGRAPH_JSON(LinearExpansion, share, cut, change, error, same_answer)

struct MatchedEdges {
  Index edges = 0;
  double predicted_accuracy = 0, accuracy = 0;
};
MECHGRAPH_JSON(MatchedEdges, edges, predicted_accuracy, accuracy)

/// Two disjoint sets of edges with the same summed effect, and how far they differ in the model.
struct EffectMatch {
  std::vector<MatchedEdges> sets;
  double effect = 0, fitted_gap = 0, linear_gap = 0, gap_alone = 0, gap_when_cut = 0;
};
MECHGRAPH_JSON(EffectMatch, sets, effect, fitted_gap, linear_gap, gap_alone, gap_when_cut)

/// The tests of linearity under one ablation.
struct LinearityTests : CircuitSetting {
  Index items = 0, fitted_items = 0;
  double full_accuracy = 0, margin = 0;
  std::vector<LinearExpansion> expansion;
  std::vector<EffectMatch> matches;
};
MECHGRAPH_JSON_DERIVED(LinearityTests, CircuitSetting, items, fitted_items, full_accuracy, margin, expansion, matches)

struct LinearityResult {
  std::vector<LinearityTests> ablations;
};
MECHGRAPH_JSON(LinearityResult, ablations)

struct UniquenessVerdict {
  /// The verdict as one word, and explained in sentences.
  std::string verdict, text;
  /// How many sheaves work, and how many of those also work under the other ablation.
  Index working = 0, robust = 0;
  double swapped_accuracy = 0;
  bool swapped_works = false;
  double uniqueness = NAN;
};
MECHGRAPH_JSON(UniquenessVerdict, verdict, text, working, robust, swapped_accuracy, swapped_works, uniqueness)

struct ControlledSheaf : FoundCircuit {
  /// The accuracy under the other ablation.
  double control_accuracy = 0;
};
MECHGRAPH_JSON_DERIVED(ControlledSheaf, FoundCircuit, control_accuracy)

struct UniquenessResult : UniquenessVerdict {
  std::vector<SearchedSet> sets;
  std::vector<ControlledSheaf> sheaves;
  std::string control_ablation;
  std::optional<double> control_empty_accuracy;
};
MECHGRAPH_JSON_DERIVED(UniquenessResult, UniquenessVerdict, sets, sheaves, control_ablation, control_empty_accuracy)

// Each function below takes a study's result as it is stored.

/// The `sets` of any study. Empty if it has none.
Document study_sets_document(const Json& result);
Document pairs_study_document(const Json& result);
Document many_study_document(const Json& result);
Document eap_names_study_document(const Json& result);
Document core_study_document(const Json& result);
Document linearity_study_document(const Json& result);
/// Of sheaves or of faithful circuits.
Document uniqueness_study_document(const Json& result);
Document methods_study_document(const Json& result);

}  // namespace mechgraph
