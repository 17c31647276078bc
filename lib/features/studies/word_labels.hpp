#pragma once

#include "features/activations/activations.hpp"
#include "features/studies/results/results.hpp"

// The study scores only features that have a label, and needs 40 of them. Its intervals come from a jackknife over 20
// groups of features, and chance is the mean over 200 shuffles of the labels.

namespace mechgraph {

/// The files among `paths` that are CoNLL-U.
std::vector<Path> treebanks_among(const std::vector<Path>& paths);

/// The labels that treebanks give their words, found again by the text of a document. Not collective.
class WordLabels {
 public:
  /// `field` is as for a `TreebankReader`. Refuses files with fewer than two different labels.
  WordLabels(const std::vector<Path>& treebanks, const std::string& field);

  const std::vector<std::string>& names() const { return names_; }
  /// For each token of a document the label of the word that holds its last byte, or -1. None if no document of the
  /// treebanks has that text.
  std::optional<Labels> of_tokens(const Ragged<char>& spelled) const;

 private:
  std::vector<std::string> names_;
  /// By a document's text without its white space: each byte's label.
  std::unordered_map<std::string, Labels> documents_;
};

struct FeatureLabels {
  /// By feature id: the label that holds over half of its activation, or -1; and that label's share.
  Labels labels;
  std::vector<double> shares;
  /// The tokens of the documents that are the treebanks'.
  Index tokens = 0;
};

/// Only those with a few activations on the treebanks' documents get a label. Not collective.
FeatureLabels label_features(const Activations& activations, const WordLabels& words);

}  // namespace mechgraph
