#pragma once

#include <map>
#include <string>

#include "base/typed_json.hpp"
#include "features/activations/run_folder.hpp"
#include "features/kernels/families.hpp"
#include "features/results/name_rows.hpp"
#include "features/results/run_summary.hpp"
#include "job/own_files.hpp"

// A reworded row whose family has kept its number gives that family the new name. If the family has another number now,
// the row is refused, since it may be meant for either. Without names.json, each name goes back to the family that has
// it in families.csv. A name whose members have no family any more is listed in a warning, and its row stays.

namespace mechgraph {

/// What names.json remembers of a row of names.csv.
struct RememberedName {
  std::string kind;
  /// The number in the row. A family may have another number by now.
  Index number = 0;
  std::string name;
  /// The run's `dictionary_identity`.
  std::string dictionary;
  /// The members that a family had when it was named.
  std::optional<std::vector<FeatureId>> members;
  /// The present number of the family or feature that has the name. Of two rows with one number, the later counts.
  Nullable<Index> now;
};
MECHGRAPH_JSON(RememberedName, kind, number, name, dictionary, members, now)

/// The names that the user has given in a run's names.csv, as they apply to the main map's families now. A family's
/// number there is that of the time when the row was written, so names.json remembers its members.
class GivenNames {
 public:
  /// `summary` is the run's, and has its `kernels`. Refuses a row of which it is not clear what it names. With
  /// `has_new_row`, the last row is known to be new, and to have today's number.
  GivenNames(const RunFolder& folder, const RunSummary& summary, bool has_new_row = false);

  /// The name that the user gave the feature, made printable. Empty if there is none.
  std::string of_feature(Index feature) const;
  const std::map<Index, std::string>& features() const { return features_; }
  const std::map<Index, std::string>& families() const { return families_; }

  void apply(Families& families) const;

  NameCounts counts() const;
  /// Warns of the rows that no longer apply.
  void warn_of_lost() const;

  /// Writes names.json, unless there is nothing to remember or to forget.
  void remember(OwnFiles& files) const;

 private:
  std::map<Index, std::string> families_, features_;
  std::vector<RememberedName> rows_;
  std::string csv_sha256_;
};

}  // namespace mechgraph
