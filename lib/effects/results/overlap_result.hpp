#pragma once

#include "effects/results/effect_tables.hpp"
#include "effects/results/profile_overlap.hpp"

// The result of `circuit study features`.

namespace mechgraph {

struct SharedFeature {
  std::string dictionary;
  Index feature = 0;
  /// The lesser of the feature's shares in two circuits, averaged over the pairs of circuits.
  double share = 0;
  /// As text for a table. Empty for a feature that is not named.
  std::string fires_on, family;

  void name_as(const FeatureNaming& naming);
};
MECHGRAPH_JSON(SharedFeature, dictionary, feature, share, fires_on, family)

struct ViewedCircuit {
  double accuracy = 0;
  TermShares shares;
  double explained_variance = 0;
};
MECHGRAPH_JSON(ViewedCircuit, accuracy, shares, explained_variance)

/// The circuits under one ablation, scored as they run alone or within the whole model.
struct OverlapView {
  std::string ablation, within;
  WeightOverlap features;
  /// Null unless the dictionaries have runs.
  Nullable<WeightOverlap> families;
  std::vector<SharedFeature> shared;
  /// These five are means over `circuits`, but `random_accuracy` is over the random circuits.
  double accuracy = 0;
  double random_accuracy = 0;
  double error_share = 0;
  double bias_share = 0;
  double explained_variance = 0;
  std::vector<ViewedCircuit> circuits;
  std::string verdict;
};
MECHGRAPH_JSON(OverlapView, ablation, within, features, families, shared, accuracy, random_accuracy, error_share,
               bias_share, explained_variance, circuits, verdict)

struct FeatureOverlapResult : TermSetting {
  std::vector<UsedDictionary> dictionaries;
  /// The number of random circuits for each given one.
  Index random = 0;
  WeightOverlap edges, nodes;
  std::vector<OverlapView> views;
};
MECHGRAPH_JSON_DERIVED(FeatureOverlapResult, TermSetting, dictionaries, random, edges, nodes, views)

/// What a view allows one to say: "too-little-explained", "undecided", or whether the circuits share
/// "more-than-chance", "as-by-chance" or "less-than-chance".
std::string overlap_verdict(const OverlapView& view);

/// The document of the study's stored result, without its searches.
Document overlap_document(const Json& stored);
/// The document for a report, with the names that the dictionaries' runs give now. `folder` is the study's.
Document overlap_document(const Json& stored, const Path& folder);

}  // namespace mechgraph
