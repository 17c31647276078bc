#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>
#include <vector>

#include "features/activations/sources.hpp"
#include "features/profiles/profile_file.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

/// The words at the events of some features that are both frequent there and rare in the corpus.
class TypicalWords {
 public:
  void add(const Profile& profile, double weight);
  /// As they stand in a name.
  std::vector<std::string> best(std::size_t most) const;

 private:
  struct WordSum {
    double count;
    double in_corpus;
  };

  double weight_ = 0;
  boost::unordered_flat_map<std::string, WordSum> words_;
};

/// A name for each group of features, such as "de: für, die, zu, Sie": the label that holds most of its members'
/// activation, if one does, and the words that are most typical of their events. Each member counts once.
std::vector<std::string> name_groups(const std::vector<FeatureId>& features, const Labels& groups,
                                     const ProfileFile& profiles, const LabelTable& table);

}  // namespace mechgraph
