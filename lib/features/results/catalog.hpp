#pragma once

#include <map>

#include "base/typed_json.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

struct TokenShare {
  TokenId id = 0;
  std::string text;
  float share = 0;
};
MECHGRAPH_JSON(TokenShare, id, text, share)

struct FeatureName {
  Index feature = 0;
  /// A feature without a graph has no family.
  Nullable<Index> family;
  Nullable<std::string> family_name;
  /// The feature's own name. Null for a feature that nothing explains.
  Nullable<std::string> name;
};
MECHGRAPH_JSON(FeatureName, feature, family, family_name, name)

/// A feature's name, with the first of the tokens and words that it fires on.
struct FeatureSketch : FeatureName {
  std::vector<TokenShare> fires_on;
  std::vector<std::string> words;
  bool high_norm = false;
};
MECHGRAPH_JSON_DERIVED(FeatureSketch, FeatureName, fires_on, words, high_norm)

/// How every answer names a run's features.
class Catalog {
 public:
  /// The run must outlive it.
  explicit Catalog(const RunReader& run) : run_(&run), map_(run.map(run.main_kernel())) {}

  const RunReader& run() const { return *run_; }
  /// The map of the run's main kernel.
  const DictionaryMap& map() const { return map_; }

  FeatureName name(Index feature) const;
  const FeatureSketch& describe(Index feature);

 private:
  const RunReader* run_;
  DictionaryMap map_;
  std::map<Index, FeatureSketch> described_;
};

std::vector<TokenShare> describe_tokens(std::span<const Share> tokens, const Vocabulary& vocabulary);

/// For a table: what a feature fires on. Where that is a part of a character, its words.
std::string fires_on_cell(const FeatureSketch& feature);
/// For a table: the feature's name, or without one its family's in brackets.
std::string name_cell(const FeatureName& feature);

}  // namespace mechgraph
