#pragma once

#include <map>
#include <set>

#include "circuits/results/setting.hpp"
#include "dictionary_set/names/used_dictionary.hpp"

// What the results of `circuit features`, `circuit explain` and the study `features` have in common.

namespace mechgraph {

/// A feature without a run, or without a graph in it, has no family.
struct FeatureLabel {
  Nullable<Index> family;
  Nullable<std::string> family_name;
  /// The feature's own name. Null for a feature that nothing explains.
  Nullable<std::string> name;
};
MECHGRAPH_JSON(FeatureLabel, family, family_name, name)

/// A feature's label with its tokens as text, where its run has them.
struct FeatureNaming : FeatureLabel {
  std::string fires_on, promotes, suppresses;
};
MECHGRAPH_JSON_DERIVED(FeatureNaming, FeatureLabel, fires_on, promotes, suppresses)

struct NamedFeature : FeatureNaming {
  std::string dictionary;
  Index feature = 0;
  double effect = 0;
  std::optional<double> true_effect;
};
MECHGRAPH_JSON_DERIVED(NamedFeature, FeatureNaming, dictionary, feature, effect, true_effect)

struct NamedFamily {
  std::string dictionary;
  Index family = 0;
  std::string name;
  double effect = 0;
  std::optional<double> true_effect;
};
MECHGRAPH_JSON(NamedFamily, dictionary, family, name, effect, true_effect)

/// The largest features and families, by falling magnitude.
struct LargestTerms {
  std::vector<NamedFeature> features;
  std::vector<NamedFamily> families;
};
MECHGRAPH_JSON(LargestTerms, features, families)

/// What effects or terms were measured on.
struct TermSetting {
  CircuitModel model;
  CircuitTask task;
  /// Unset in the study `features`, where each view has its own.
  std::optional<std::string> ablation;
  std::string split;
  Index items = 0;
  /// Only with circuits: their files, the number of excluded edges, and that of the prompts their searches had seen.
  std::optional<std::vector<std::string>> files;
  std::optional<Index> excluded, left_out;
};
MECHGRAPH_JSON(TermSetting, model, task, ablation, split, items, files, excluded, left_out)

/// How the scores of a circuit's heads and MLPs fall to the three kinds of term. NaN if all scores are 0.
struct TermShares {
  double features = 0;
  double error = 0;
  double bias = 0;
};
MECHGRAPH_JSON(TermShares, features, error, bias)

/// Whether a dictionary with this explained variance describes the activations well enough for its features' names to
/// apply to them. False for NaN.
bool dictionary_fits(double explained_variance);

/// The names of the dictionaries that fail `dictionary_fits`.
template <typename WithVariance>
std::set<std::string> unfit_dictionaries(const std::vector<WithVariance>& dictionaries) {
  std::set<std::string> names;
  for (const WithVariance& dictionary : dictionaries) {
    if (!dictionary_fits(dictionary.explained_variance)) names.insert(dictionary.name);
  }
  return names;
}

/// If the dictionaries' errors take more of a circuit's scores, its features tell the lesser part of what it carries.
inline constexpr double most_error_share = 0.5;

}  // namespace mechgraph
