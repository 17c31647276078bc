#pragma once

#include <string>

#include "features/queries/contexts.hpp"
#include "features/results/catalog.hpp"
#include "features/results/likeness.hpp"
#include "features/results/shown_motif.hpp"

namespace mechgraph {

struct ShowSettings {
  /// By default `role`, if the run has that map.
  std::string kernel;
  Index contexts = 10;
  Index neighbors = 10;
  std::optional<Index> family;

  Options options();
};

struct ShownWord {
  std::string text;
  float share = 0;
};
MECHGRAPH_JSON(ShownWord, text, share)

struct ShownLabel {
  std::string field, value;
  float share = 0;
  double lift = 0;
};
MECHGRAPH_JSON(ShownLabel, field, value, share, lift)

struct ShownLogit {
  TokenId id = 0;
  std::string text;
  float value = 0;
};
MECHGRAPH_JSON(ShownLogit, id, text, value)

struct ShownLogits {
  std::vector<ShownLogit> top, bottom;
};
MECHGRAPH_JSON(ShownLogits, top, bottom)

struct ShownInterval {
  double low = 0, high = 0;
  Index count = 0;
  std::vector<TokenShare> fires_on;
  std::vector<DescribedContext> contexts;
};
MECHGRAPH_JSON(ShownInterval, low, high, count, fires_on, contexts)

struct ShownRoleEdge {
  TokenId token = 0;
  std::string text;
  float score = 0;
};
MECHGRAPH_JSON(ShownRoleEdge, token, text, score)

/// An entry that two features' maps share, and what it adds to their similarity.
struct SharedEntry {
  std::string entry;
  double adds = 0;
};
MECHGRAPH_JSON(SharedEntry, entry, adds)

struct ShownNeighbor : Likeness {
  Index feature = 0;
  float similarity = 0;
  Index family = unassigned;
  std::vector<SharedEntry> shared;
  Nullable<std::string> name;
};
MECHGRAPH_JSON_DERIVED(ShownNeighbor, Likeness, feature, similarity, family, shared, name)

/// A held-out context at whose centre the motif is right, misses, or fires wrongly.
struct ShownExample : DescribedContext {
  std::string outcome;
  float predicted = 0;
};
MECHGRAPH_JSON_DERIVED(ShownExample, DescribedContext, outcome, predicted)

struct ShownFeature {
  FeatureId feature = 0;
  Nullable<std::string> name;
  /// As `OwnName::source_name` gives it.
  std::string name_source;
  double name_score = NAN;
  /// The best first.
  std::vector<Description> descriptions;
  /// Null in a stored run without motifs.
  Nullable<ShownMotif> motif;
  std::vector<ShownExample> motif_examples;
  double fraction = 0;
  Index events = 0;
  std::string kernel;
  Index cluster = 0;
  DescribedFamily family;
  double membership = NAN;
  float high_norm_share = 0;
  std::vector<TokenShare> fires_on;
  std::vector<ShownWord> words;
  std::vector<ShownLabel> labels;
  Nullable<ShownLogits> logits;
  /// The contexts of the strongest events.
  std::vector<DescribedContext> contexts;
  /// The strongest first.
  std::vector<ShownInterval> intervals;
  std::map<std::string, std::vector<ShownRoleEdge>> roles;
  std::vector<ShownNeighbor> neighbors;
  /// How to get what the run lacks.
  std::vector<std::string> notes;
};
MECHGRAPH_JSON(ShownFeature, feature, name, name_source, name_score, descriptions, motif, motif_examples, fraction,
               events, kernel, cluster, family, membership, high_norm_share, fires_on, words, labels, logits, contexts,
               intervals, roles, neighbors, notes)

struct ShownFamily : DescribedFamily {
  /// The most typical first.
  std::vector<FeatureId> members;
  /// The own name of each of `members`.
  std::vector<Nullable<std::string>> member_names;
  /// The strongest context of each of the first members.
  std::vector<DescribedContext> contexts;
};
MECHGRAPH_JSON_DERIVED(ShownFamily, DescribedFamily, members, member_names, contexts)

// These two read only what they show, and need no MPI.

ShownFeature describe_feature(const RunReader& run, Index feature, const ShowSettings& settings);
ShownFamily describe_family(const RunReader& run, Index family, const ShowSettings& settings);

}  // namespace mechgraph
