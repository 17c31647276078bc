#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "features/results/run_reader.hpp"
#include "io/table.hpp"

namespace mechgraph {

inline constexpr const char* lineage_format = "mechgraph.lineage";
/// Within a set's comparisons/.
inline constexpr const char* lineage_file = "lineage.json";

/// A smaller family is not followed.
inline constexpr Index least_followed_family = 5;

/// For each feature of a layer: its family, and the family of its counterpart in another layer, or -1.
struct FamilyMatches {
  Labels own, other;
};

/// A family that goes on in the next layer.
struct FamilyLink {
  Index from, to;
  /// The share of the earlier family's members whose counterparts are in the later, and the reverse.
  double forward, backward;
  bool operator==(const FamilyLink&) const = default;
};

/// Two families are linked if either share reaches a third. By `from`, then by `to`.
std::vector<FamilyLink> link_families(const FamilyMatches& earlier, const FamilyMatches& later);

/// `families` has the labels of each layer, and `links` leads from each to the next. For each layer, a list of its
/// followed families with `family`, `size`, `origin` (first, born, continued, split or merged) and `fate` (ends,
/// persists, splits, merges or last).
std::vector<Json> follow_families(const std::vector<Labels>& families,
                                  const std::vector<std::vector<FamilyLink>>& links);

/// What a lineage knows a run's families by.
std::string families_fingerprint(const RunReader& run);

/// For each layer of a lineage.json, how many of its families are born, persist, split, merge and end.
Table fate_table(const Json& lineage);

}  // namespace mechgraph
