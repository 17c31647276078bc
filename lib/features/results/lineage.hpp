#pragma once

#include <string>
#include <vector>

#include "base/typed_json.hpp"
#include "features/results/run_reader.hpp"
#include "job/document/document.hpp"

namespace mechgraph {

/// Within a set's comparisons/.
inline constexpr const char* lineage_file = "lineage.json";

/// A smaller family is not followed.
inline constexpr Index least_followed_family = 5;

/// A family that goes on in the next layer.
struct FamilyLink {
  Index from, to;
  /// The share of the earlier family's members whose counterparts are in the later, and the reverse.
  double forward, backward;
  bool operator==(const FamilyLink&) const = default;
};
MECHGRAPH_JSON(FamilyLink, from, to, forward, backward)

struct FollowedFamily {
  Index family = 0;
  Index size = 0;
  /// first, born, continued, split, merged or unclear
  std::string origin = "first";
  /// last, ends, persists, splits, merges or unclear
  std::string fate = "last";
  std::string name;
};
MECHGRAPH_JSON(FollowedFamily, family, size, origin, fate, name)

/// By the name of a relation, and as "total": how many items of each run have it.
struct RelationCounts {
  std::map<std::string, Index> a, b;
};
MECHGRAPH_JSON(RelationCounts, a, b)

struct MatchCounts {
  RelationCounts features, families;
  /// The file with the table of the features' matches.
  std::string file;
};
MECHGRAPH_JSON(MatchCounts, features, families, file)

struct LineageLayer {
  std::string run, hook;
  /// The run's `families_fingerprint`.
  std::string fingerprint;
  std::vector<FollowedFamily> families;
  /// The links and the matches with the next layer. The last layer of a kind of hook has neither.
  std::vector<FamilyLink> links;
  Nullable<MatchCounts> matches;
  /// Only for a report's page: the address of the run's own report.
  std::optional<std::string> href;
};
MECHGRAPH_JSON(LineageLayer, run, hook, fingerprint, families, links, matches, href)

struct Lineage {
  std::string format = "mechgraph.lineage";
  Index version = format_version;
  std::string fingerprint;
  /// By kind of hook, and then by depth.
  std::vector<LineageLayer> layers;
};
MECHGRAPH_JSON(Lineage, format, version, fingerprint, layers)

/// For each feature of a layer, what it has in another layer.
struct FamilyMatches {
  /// Its own family, and the family of its counterpart. Either may be -1.
  Labels own, other;
  /// Whether it and its match choose each other.
  std::vector<bool> is_mutual;
};

/// The families of at least `least_followed_family` members, each with the origin "first" and the fate "last".
std::vector<FollowedFamily> families_to_follow(const Families& families);

/// Links the families of two layers, which are as from `families_to_follow`, and gives the earlier their fate and the
/// later their origin. Two are linked if the counterparts of a third of either's members lie in the other.
///
/// Some families have no link even between two dictionaries of one layer. So such a family ends or is born only if
/// fewer of its members have a mutual match than a random set of its layer's features would have, at that
/// `significance` over all families of the layer. Else its fate or origin is unclear.
void link_layers(LineageLayer& earlier, LineageLayer& later, const FamilyMatches& forward,
                 const FamilyMatches& backward, double significance);

/// The hash by which a lineage recognises a run's families.
std::string families_fingerprint(const RunReader& run);

/// For each layer, how many of its families are born, persist, split, merge and end.
Document describe_lineage(const Lineage& lineage);

}  // namespace mechgraph
