#pragma once

#include "dictionary_set/names/feature_names.hpp"
#include "effects/results/explained_result.hpp"

namespace mechgraph {

/// Brings the names in a stored result up to date with its dictionaries' runs, which may have been mapped again or
/// renamed since. Where a run is gone, or now is of another dictionary, the stored names stay.
class CurrentNames {
 public:
  /// `folder` is the one that holds the result.
  CurrentNames(const Path& folder, const std::vector<UsedDictionary>& dictionaries);

  /// By dictionary, the folders of the runs that still name it.
  std::map<std::string, Path> runs() const;
  /// A feature's present naming. Unset if its dictionary is not among `runs`.
  std::optional<FeatureNaming> of_feature(const std::string& dictionary, Index feature);

  /// Features get their present names and families. A family whose members have changed is dropped, since its sum is
  /// of the old ones. The `unfit` dictionaries lose all names.
  void renew(LargestTerms& largest, const std::set<std::string>& unfit);
  void renew(CircuitDetails& details, const std::set<std::string>& unfit);

  /// Says which dictionaries' families `renew` has dropped, and how to get them back. Empty if there are none.
  std::string dropped_note(std::string_view command) const;

 private:
  void renew_feature(const std::string& dictionary, Index feature, FeatureNaming& naming, bool is_unfit);
  /// Returns whether the family still is what it was.
  bool renew_family(const std::string& dictionary, Index family, std::string& name, bool is_unfit);

  FeatureNames names_;
  /// By dictionary with a run: its place in `names_`, and its `family_fingerprint` in the result.
  std::map<std::string, std::pair<Index, std::optional<std::string>>> known_;
  std::set<std::string> regrouped_;
};

}  // namespace mechgraph
