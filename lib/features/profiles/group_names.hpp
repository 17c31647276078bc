#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <string>
#include <vector>

#include "features/activations/sources.hpp"
#include "features/graphs/vocabulary.hpp"
#include "features/profiles/profile_file.hpp"
#include "similarity/labels.hpp"

// A label leads a group's name if it holds over half of the members' activation at a lift above 1.2. A file's name
// never does. Typical words are ranked by count x ln(lift), where the lift is a word's share in the group over its
// share in the corpus.

namespace mechgraph {

/// The words at the events of some features that are both frequent there and rare in the corpus.
class TypicalWords {
 public:
  void add(const Profile& profile, double weight);
  /// Whether high-norm features have most of the weight.
  bool is_of_high_norms() const { return high_norm_weight_ > weight_ / 2; }
  /// The `most` best words, as they stand in a name. High-norm features give no words, but `high_norm_name` if they
  /// have most of the weight.
  std::vector<std::string> best(std::size_t most) const;

 private:
  struct WordSum {
    double count;
    double in_corpus;
  };

  double weight_ = 0, high_norm_weight_ = 0;
  boost::unordered_flat_map<std::string, WordSum> words_;
};

inline constexpr const char* no_motif = "no motif";

/// A name for each group of features, such as "de: für, die, zu": the label that holds most of its members' activation,
/// if one does, and the name of the group's motif, if it has one. Each member counts once. A file's name is no such
/// label.
std::vector<std::string> name_by_motifs(const std::vector<FeatureId>& features, const Labels& groups,
                                        const std::vector<std::string>& motif_names, const ProfileFile& profiles,
                                        const LabelTable& table);

/// As `name_by_motifs`, for a stored run without motifs: it takes the words that are most typical of the members'
/// events. With `tokens_as_words`, the tokens that they fire on stand in for the words.
std::vector<std::string> name_by_words(const std::vector<FeatureId>& features, const Labels& groups,
                                       const ProfileFile& profiles, const LabelTable& table,
                                       const Vocabulary* tokens_as_words);

/// The names of the corpus's files, as a label would stand in a name.
std::set<std::string> file_labels(const LabelTable& table);

}  // namespace mechgraph
