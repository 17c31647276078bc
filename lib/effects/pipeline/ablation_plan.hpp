#pragma once

#include "dictionary_set/choice/chosen_dictionaries.hpp"
#include "engine/effects/feature_ablation.hpp"

namespace mechgraph {

/// A task's effects, averaged over its prompts.
struct Effects {
  TermsByDictionary features;
  std::vector<double> errors;

  /// The ranked effects of the dictionaries from `first_dictionary` on. `with_errors` adds their errors, as
  /// `error_term`.
  std::vector<RankedTerm> ranked(bool with_errors, Index first_dictionary = 0) const;
};

/// Features and errors that are ablated together.
struct AblatedSet {
  /// The set, spelled as --ablate takes it.
  std::string name;
  std::map<Index, AblatedPart> parts;

  /// One feature, or one family.
  static AblatedSet of(const RankedTerm& term, bool is_family, const FeatureNames& names);

  /// The sum of its members' effects.
  double effect(const Effects& effects) const;
};

/// Parses a list that is parted by commas, such as "blocks.0.hook_mlp_out:12,family:3,error". An item without a
/// dictionary takes the dictionary of the item before it.
AblatedSet parse_ablated_set(const std::string& list, const ChosenDictionaries& dictionaries,
                             const FeatureNames& names);

}  // namespace mechgraph
