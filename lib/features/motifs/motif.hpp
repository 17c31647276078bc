#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "features/graphs/graph.hpp"

// A motif predicts a feature's activation from the tokens alone. docs/features.md defines its language.

// The shapes, as `wording` calls them. A lowercase or capitalised word is Latin letters after a space, and a piece is
// the same without the space. Capitals are two or more letters, all of them capitals. A number is a token without
// letters that has a digit, and punctuation one that has none. White space is only spaces and tabs, and a line end is
// any token with a line feed. A long word has seven or more letters. The text's start is the place before a document's
// first token.
//
// An ending belongs to a token of five or more of the letters a to z. It is ing, ion, ss or s, or else its last two
// letters. Activations without a vocabulary have only tokens, their classes of alike tokens, repeats and the start.
// Negative activations count as 0.

namespace mechgraph {

inline constexpr Index max_motif_items = 32;
inline constexpr int max_motif_rules = 7;
/// How many tokens a motif can look back.
inline constexpr Index motif_reach = 16;

/// Where an item is looked for: at the token itself, one or two back, or anywhere within the reach before it.
enum class ItemPlace : std::int32_t { at, previous, second, recent };
inline constexpr std::size_t place_count = 4;

/// motifs.h5 stores these numbers, so a new kind goes at the end.
enum class ItemKind : std::int32_t {
  // An item of these kinds has a token.
  token,
  word,
  ending,
  like,
  // Each token has at most one of these shapes.
  lowercase_word,
  capitalized_word,
  uppercase_word,
  lowercase_piece,
  capitalized_piece,
  number,
  punctuation,
  space,
  line_end,
  east_asian,
  other_script,
  partial_character,
  long_word,
  // These kinds depend on the tokens before.
  start,
  repeated,
  bracketed,
  /// Always matches, so its weight is what a condition is worth without its items.
  otherwise
};
inline constexpr std::size_t item_kind_count = static_cast<std::size_t>(ItemKind::otherwise) + 1;

struct Item {
  ItemKind kind;
  /// A token that has the word or the ending, or that the others are like. 0 for the kinds without a token.
  TokenId token = 0;

  bool has_token() const { return kind <= ItemKind::like; }
  bool operator==(const Item&) const = default;
};

struct MotifTerm {
  std::int32_t rule;
  ItemPlace place;
  Item item;
  float weight;

  bool operator==(const MotifTerm&) const = default;
};

/// The terms of one rule and place make a condition, whose value is the sum of the weights of those that match. A
/// rule's value is the product of its conditions. The prediction is the sum of the rules, or 0 if that is negative.
struct Motif {
  /// The items in the order in which they were found, and then the terms of the kind `otherwise`. Each rule has one
  /// condition without such a term: its head.
  std::vector<MotifTerm> terms;

  Index items() const;
  bool is_well_formed() const;
  bool operator==(const Motif&) const = default;
};

/// How a motif did at a held-out token.
enum class MotifOutcome : std::int32_t { right, missed, wrong };
inline constexpr std::array<std::string_view, 3> outcome_names{"right", "missed", "wrong"};

struct MotifExample {
  MotifOutcome outcome;
  /// Its value is the true activation.
  Event event;
  float predicted;

  bool operator==(const MotifExample&) const = default;
};

/// The best motif that was found for a feature or a group, with its figures on held-out text.
struct ScoredMotif {
  Motif motif;
  /// The motif's shortest useful form, in words. Empty unless the motif holds, that is, explains enough and beats
  /// chance.
  std::string name;
  /// The motif fires where it predicts at least this.
  float cutoff = 0;
  /// Pearson's correlation over all tokens, of the motif and of its name. NaN if no held-out token is active.
  float score = NAN, name_score = NAN;
  /// The share of its firings at which the feature is active, and the share of the activation at which it fires.
  float precision = NAN, recall = NAN;
  std::vector<MotifExample> examples;

  bool holds() const { return !name.empty(); }
};

}  // namespace mechgraph
