#pragma once

#include <optional>
#include <string>

#include "base/options.hpp"
#include "base/typed_json.hpp"
#include "job/ranks/communicator.hpp"
#include "similarity/labels.hpp"
#include "similarity/neighbors.hpp"

// The consensus of `role`, for N features:
// 1. Each feature has k = sqrt(N) neighbours, at most 64. Its 1.5 k nearest are its candidates.
// 2. In each resample of the documents, both halves' role maps are scored anew, each feature takes its k neighbours
//    from its candidates, and that graph is cut into communities at a resolution of k / 9, at least 1.
// 3. The links that hold in 60% of the resamples are cut again, at half that resolution.
// 4. A feature in a group of fewer than five joins the larger family that it is most often with, if that is over a
//    tenth of it.
//
// The limit on candidates flatters the membership: with the whole role maps, twice as many lowered its mean from 0.73
// to 0.70. Other kernels, and `role` without resamples, cut the graph of the 15 neighbours. For most kernels the
// resolution is then 3. Such families change much with the text. Features with equal maps are always in one family.

namespace mechgraph {

class RoleHalves;

struct FamilySettings {
  std::optional<double> resolution;
  Index resamples = 20;
  double min_membership = 0.4;

  Options options();
};

/// The motif of a group's summed activations, in words. The texts are empty if it has none.
struct GroupMotif {
  std::string name, text;
  /// The correlations of the name and of the whole motif on held-out text.
  float name_score = NAN, score = NAN;

  /// Whether `group_name` was made from this motif. Such a name may start with a label.
  bool is_in(const std::string& group_name) const { return !name.empty() && group_name.ends_with(name); }
};
MECHGRAPH_JSON(GroupMotif, name, text, name_score, score)

struct DescribedFamily {
  Index family = unassigned;
  std::string name;
  Index size = 0;
  /// NaN unless the family is a consensus.
  double stability = NAN;
  std::optional<GroupMotif> motif;
};
MECHGRAPH_JSON(DescribedFamily, family, name, size, stability, motif)

/// Groups of similar features, for those who do not know how many to ask for. They are numbered by size.
struct Families {
  /// Each feature's family. With `role`, some features are `unassigned`.
  Labels labels;
  /// By family.
  std::vector<std::string> names;
  /// Each family's stability and each feature's membership, from 0 to 1. Both are empty unless the families are a
  /// consensus.
  std::vector<double> stability;
  std::vector<double> membership;
  /// By family. Empty in a stored run without motifs.
  std::vector<GroupMotif> motifs;

  Index size() const { return group_count(labels); }
  /// For `unassigned`, the size is the number of unassigned features.
  DescribedFamily describe(Index family) const;
  /// The name of the family of the feature at `row`, or "unassigned".
  std::string name_at(Index row) const { return labels[row] == unassigned ? "unassigned" : names[labels[row]]; }
};

/// For an error message: which numbers are valid in a run that has `count` families or features.
std::string numbers_in_use(Index count);

/// The communities of a map's neighbour graph. They have no names yet.
Families plain_families(const NeighborLists& neighbors, const FamilySettings& settings, Index seed);

/// How many of a feature's nearest neighbours `role_families` needs, in a map of `features` rows.
Index family_candidates(Index features, const FamilySettings& settings);

/// Collective. The consensus of the communities of role maps that are rebuilt from resampled documents, or without
/// resamples the communities of the neighbour graph. A feature takes its neighbours from its `candidates`, and is
/// unassigned if it has none. Every rank gets the result, which has no names yet.
Families role_families(const Communicator& comm, const RoleHalves& halves, const NeighborLists& candidates,
                       const FamilySettings& settings, Index seed);

}  // namespace mechgraph
