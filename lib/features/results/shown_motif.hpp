#pragma once

#include "base/typed_json.hpp"
#include "features/graphs/vocabulary.hpp"
#include "features/motifs/motif_file.hpp"

namespace mechgraph {

struct ShownItem {
  std::string text;
  float weight = 0;
  /// For ≈TOKEN, the tokens that it stands for.
  std::optional<std::vector<std::string>> tokens;
};
MECHGRAPH_JSON(ShownItem, text, weight, tokens)

struct ShownCondition {
  /// The rule's number, from 1.
  Index rule = 0;
  /// Such as "after".
  std::string place;
  std::vector<ShownItem> items;
  /// What the condition is worth where no item matches.
  float otherwise = 0;
};
MECHGRAPH_JSON(ShownCondition, rule, place, items, otherwise)

/// A feature's motif for people. A feature without a motif has only the `score` of the best that was found.
struct ShownMotif {
  Nullable<std::string> name, text;
  Index items = 0;
  float score = NAN, name_score = NAN, precision = NAN, recall = NAN, cutoff = NAN;
  std::vector<ShownCondition> conditions;
};
MECHGRAPH_JSON(ShownMotif, name, text, items, score, name_score, precision, recall, cutoff, conditions)

/// Puts motifs into words. Several threads may share one describer.
class MotifDescriber {
 public:
  /// The vocabulary must outlive it.
  MotifDescriber(const MotifFile& file, const Vocabulary& vocabulary)
      : vocabulary_(&vocabulary), alike_(file.alike()) {}

  ShownMotif describe(const ScoredMotif& scored) const;

 private:
  const Vocabulary* vocabulary_;
  AlikeTokens alike_;
};

}  // namespace mechgraph
