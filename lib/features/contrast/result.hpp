#pragma once

#include "features/queries/contexts.hpp"
#include "job/document/document.hpp"

// The summary.json of a contrast. docs/features.md defines its figures.

// In a paired contrast, the odds ratio is that of the documents in which only the first run fires to those in which
// only the second does. The summary keeps the 50 surest features and 20 families of each side, with three examples from
// both sides. A feature's highest activation is that of about 32 million activations.

namespace mechgraph {

/// A feature or family counts as a finding below this q-value.
inline constexpr double false_discovery_rate = 0.05;

struct ContrastSide {
  std::string name;
  Index documents = 0, tokens = 0;
  /// Those of its documents that have one of like length on the other side. Only they are tested.
  Index matched = 0;
};
MECHGRAPH_JSON(ContrastSide, name, documents, tokens, matched)

/// The shares of each side's documents in which something fires.
struct Shares {
  double share = 0, share_against = 0;
  /// An infinite one is null in JSON.
  double odds_ratio = 0, odds_low = 0, odds_high = 0;

  /// Such as "3.1 (2.2 to 4.5)".
  std::string odds_text() const;
};
MECHGRAPH_JSON(Shares, share, share_against, odds_ratio, odds_low, odds_high)

/// How a feature, or a family, differs between the sides. Its own `Shares` are those of any firing.
struct Difference : Shares {
  /// The number of the feature, or of the family.
  Index id = 0;
  Nullable<std::string> name;
  /// For a feature: its family, and the words that are typical of its strong activations.
  Nullable<Index> family;
  std::string words;
  Shares strong;
  /// Whether the strong firings differ more surely than all do.
  bool by_strong = false;
  double p = 1, q = 1;
  /// Activations for each token.
  double rate = 0, rate_against = 0;
  std::vector<DescribedContext> examples, examples_against;

  /// Its name. A feature for a topic often has no motif, and then its words tell more.
  std::string meaning() const { return name.value_or(words.empty() ? "" : "no motif; in words such as " + words); }
  std::string q_text() const { return q < 1e-300 ? "<1e-300" : fmt::format("{:.0e}", q); }
  const Shares& surer() const { return by_strong ? strong : *this; }
};
MECHGRAPH_JSON_DERIVED(Difference, Shares, id, name, family, words, strong, by_strong, p, q, rate, rate_against,
                       examples, examples_against)

/// Of the features, or of the families.
struct Findings {
  Index tested = 0;
  /// How many are commoner on the first side, and on the second.
  Index more = 0, fewer = 0;
  /// How many are found when the sides are shuffled.
  Index shuffled = 0;
  /// The surest of `more` and of `fewer`.
  std::vector<Difference> top, top_against;
};
MECHGRAPH_JSON(Findings, tested, more, fewer, shuffled, top, top_against)

struct Contrast {
  std::string format = contrast_format;
  Index version = format_version;
  std::string fingerprint;
  std::string dictionary;
  /// The run that names the features, by its path from the contrast's folder.
  Nullable<std::string> run;
  ContrastSide side, against;
  /// As contrast.tokens and contrast.strong.
  Nullable<Index> tokens;
  double strong = 0;
  /// Whether both sides are the same documents, read by two runs.
  bool paired = false;
  /// How much of the documents' information is left when only those of like length are compared.
  double efficiency = 1;
  Findings features;
  /// Null without a run that has families.
  Nullable<Findings> families;
};
MECHGRAPH_JSON(Contrast, format, version, fingerprint, dictionary, run, side, against, tokens, strong, paired,
               efficiency, features, families)

/// The sides, the test, and how much was found.
Document contrast_overview(const Contrast& contrast);
/// The overview, and the first findings with some examples.
Document document_of(const Contrast& contrast);

}  // namespace mechgraph
