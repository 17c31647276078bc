#include "features/results/lineage.hpp"

#include <boost/math/distributions/hypergeometric.hpp>
#include <map>

#include "features/kernels/map_file.hpp"
#include "features/results/fingerprints.hpp"

namespace mechgraph {
namespace {

constexpr double least_linked_share = 1.0 / 3;

/// The links between two layers' families, sorted by `from` and then by `to`.
std::vector<FamilyLink> link_families(const FamilyMatches& earlier, const FamilyMatches& later) {
  std::map<std::pair<Index, Index>, std::pair<double, double>> counts;
  for (std::size_t i = 0; i < earlier.own.size(); ++i) {
    if (earlier.own[i] >= 0 && earlier.other[i] >= 0) ++counts[{earlier.own[i], earlier.other[i]}].first;
  }
  for (std::size_t i = 0; i < later.own.size(); ++i) {
    if (later.own[i] >= 0 && later.other[i] >= 0) ++counts[{later.other[i], later.own[i]}].second;
  }
  const std::vector<Index> earlier_sizes = group_sizes(earlier.own);
  const std::vector<Index> later_sizes = group_sizes(later.own);
  std::vector<FamilyLink> links;
  for (const auto& [ends, count] : counts) {
    const auto [from, to] = ends;
    const FamilyLink link{from, to, count.first / earlier_sizes[from], count.second / later_sizes[to]};
    if (std::min(earlier_sizes[from], later_sizes[to]) >= least_followed_family &&
        std::max(link.forward, link.backward) >= least_linked_share)
      links.push_back(link);
  }
  return links;
}

/// By family, whether its members are missing from the other layer: under a third have a mutual match, and a random
/// set of as many features would have so few with a probability of `significance` at most.
std::vector<bool> missing_families(const FamilyMatches& matches, double significance) {
  const std::vector<Index> sizes = group_sizes(matches.own);
  std::vector<Index> matched(sizes.size());
  Index all_matched = 0;
  for (std::size_t i = 0; i < matches.own.size(); ++i) {
    if (!matches.is_mutual[i]) continue;
    ++all_matched;
    if (matches.own[i] != unassigned) ++matched[matches.own[i]];
  }
  std::vector<bool> missing;
  for (std::size_t family = 0; family < sizes.size(); ++family) {
    const boost::math::hypergeometric chance(all_matched, sizes[family], matches.own.size());
    missing.push_back(matched[family] < least_linked_share * sizes[family] &&
                      cdf(chance, matched[family]) <= significance);
  }
  return missing;
}

/// By family, the families of a neighbouring layer that it is linked to.
using Ties = std::map<Index, std::vector<Index>>;

struct TieWords {
  const char* missing;
  /// The words for a single tie: to a family that has no other tie, and to one that has others.
  const char* one_to_one;
  const char* one_of_several;
  const char* several;
};

std::string word_for(Index family, const Ties& own, const Ties& theirs, bool is_missing, const TieWords& words) {
  const auto ties = own.find(family);
  if (ties == own.end()) return is_missing ? words.missing : "unclear";
  if (ties->second.size() > 1) return words.several;
  return theirs.at(ties->second.front()).size() == 1 ? words.one_to_one : words.one_of_several;
}

}  // namespace

std::vector<FollowedFamily> families_to_follow(const Families& families) {
  std::vector<FollowedFamily> followed;
  const std::vector<Index> sizes = group_sizes(families.labels);
  for (Index family = 0; family < std::ssize(sizes); ++family) {
    if (sizes[family] >= least_followed_family)
      followed.push_back({.family = family, .size = sizes[family], .name = families.names.at(family)});
  }
  return followed;
}

void link_layers(LineageLayer& earlier, LineageLayer& later, const FamilyMatches& forward,
                 const FamilyMatches& backward, double significance) {
  earlier.links = link_families(forward, backward);
  Ties on;
  Ties back;
  for (const FamilyLink& link : earlier.links) {
    on[link.from].push_back(link.to);
    back[link.to].push_back(link.from);
  }
  const auto per_family = [&](const LineageLayer& layer) {
    return significance / std::max<Index>(std::ssize(layer.families), 1);
  };
  const std::vector<bool> is_gone = missing_families(forward, per_family(earlier));
  for (FollowedFamily& each : earlier.families)
    each.fate = word_for(each.family, on, back, is_gone[each.family], {"ends", "persists", "merges", "splits"});
  const std::vector<bool> is_new = missing_families(backward, per_family(later));
  for (FollowedFamily& each : later.families)
    each.origin = word_for(each.family, back, on, is_new[each.family], {"born", "continued", "split", "merged"});
}

std::string families_fingerprint(const RunReader& run) {
  return stored_fingerprint(run.folder.map(run.main_kernel()), map_format);
}

Document describe_lineage(const Lineage& lineage) {
  Table table{{"run", "families", "born", "persist", "split", "merge", "end", "unclear"}};
  bool has_earlier = false;
  for (const LineageLayer& layer : lineage.layers) {
    const Index born = std::ranges::count(layer.families, "born", &FollowedFamily::origin);
    table.push_back({layer.run, std::to_string(layer.families.size()), has_earlier ? std::to_string(born) : ""});
    has_earlier = layer.matches.has_value();
    for (const char* fate : {"persists", "splits", "merges", "ends", "unclear"}) {
      const Index count = std::ranges::count(layer.families, fate, &FollowedFamily::fate);
      table.back().push_back(layer.matches ? std::to_string(count) : "");
    }
  }
  return Document().table(table);
}

}  // namespace mechgraph
