#pragma once

#include "base/version.hpp"
#include "effects/results/effect_tables.hpp"
#include "io/formats.hpp"

namespace mechgraph {

struct DictionaryEffects : UsedDictionary, LargestTerms {
  /// Measured on the task's prompts.
  double explained_variance = 0;
  double feature_effect = 0;
  double error_effect = 0;
};
MECHGRAPH_JSON_DERIVED(DictionaryEffects, UsedDictionary, features, families, explained_variance, feature_effect,
                       error_effect)

/// The estimated and the measured effects of one list of --ablate.
struct SetEffect {
  std::string name;
  double effect = 0;
  /// By the name of the ablation.
  std::map<std::string, double> true_effects;
};
MECHGRAPH_JSON(SetEffect, name, effect, true_effects)

struct NodeCurvePoint {
  Index nodes = 0;
  double faithfulness = 0;
  double without_errors = 0;
  double completeness = 0;
};
MECHGRAPH_JSON(NodeCurvePoint, nodes, faithfulness, without_errors, completeness)

/// The curves of Marks et al.: the logit difference with only the top nodes, and without them.
struct NodeCurve {
  std::string split, ablation;
  Index items = 0;
  /// The blocks before this one stay intact.
  Index first_block = 0;
  /// The logit difference in the model, and with every node ablated.
  double full = 0;
  double empty = 0;
  /// The points' figures are shares of `full - empty`. Empty unless `has_sound_denominator`.
  std::vector<NodeCurvePoint> points;

  /// Whether ablating every node removes at least half of the logit difference. Shares of a smaller gap say little
  /// about the task, and single nodes can exceed it many times.
  bool has_sound_denominator() const { return full != 0 && (full - empty) / full >= 0.5; }
};
MECHGRAPH_JSON(NodeCurve, split, ablation, items, first_block, full, empty, points)

/// The summary.json of `circuit features`.
struct EffectsResult : TermSetting, LargestTerms {
  std::string format = effects_format;
  Index version = format_version;
  std::string fingerprint;
  Index steps = 0;
  double logit_difference = 0;
  std::vector<DictionaryEffects> dictionaries;
  std::vector<SetEffect> ablated;
  std::optional<NodeCurve> curve;
};
MECHGRAPH_JSON_DERIVED(EffectsResult, TermSetting, features, families, format, version, fingerprint, steps,
                       logit_difference, dictionaries, ablated, curve)

Document effects_document(const EffectsResult& result, const TermListing& listing);

}  // namespace mechgraph
