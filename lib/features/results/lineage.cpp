#include "features/results/lineage.hpp"

#include <map>

#include "features/kernels/map_file.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr double least_linked_share = 1.0 / 3;

/// One family's links to a neighbouring layer.
struct Ties {
  Index count = 0;
  /// The last of the families that they lead to.
  Index other = -1;
};

/// The word for no tie, for one to a family that has no other, for one to a family that has others, and for several.
std::string word_for(const Ties& own, const std::vector<Ties>& theirs, const std::array<const char*, 4>& words) {
  if (own.count != 1) return own.count == 0 ? words[0] : words[3];
  return theirs[own.other].count == 1 ? words[1] : words[2];
}

}  // namespace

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

std::vector<Json> follow_families(const std::vector<Labels>& families,
                                  const std::vector<std::vector<FamilyLink>>& links) {
  std::vector<std::vector<Ties>> back;
  back.reserve(families.size());
  for (const Labels& labels : families) back.emplace_back(group_count(labels));
  std::vector<std::vector<Ties>> on = back;
  for (std::size_t layer = 0; layer < links.size(); ++layer) {
    for (const FamilyLink& link : links[layer]) {
      on[layer][link.from] = {on[layer][link.from].count + 1, link.to};
      back[layer + 1][link.to] = {back[layer + 1][link.to].count + 1, link.from};
    }
  }

  std::vector<Json> layers(families.size(), Json::array());
  for (std::size_t layer = 0; layer < families.size(); ++layer) {
    const std::vector<Index> sizes = group_sizes(families[layer]);
    for (std::size_t family = 0; family < sizes.size(); ++family) {
      if (sizes[family] < least_followed_family) continue;
      const std::string origin =
          layer == 0 ? "first" : word_for(back[layer][family], on[layer - 1], {"born", "continued", "split", "merged"});
      const std::string fate = layer == links.size() ? "last"
                                                     : word_for(on[layer][family], back[layer + 1],
                                                                {"ends", "persists", "merges", "splits"});
      layers[layer].push_back({{"family", family}, {"size", sizes[family]}, {"origin", origin}, {"fate", fate}});
    }
  }
  return layers;
}

std::string families_fingerprint(const RunReader& run) {
  return Hdf5Reader(run.folder.map(run.main_kernel()), map_format).text_attribute("fingerprint").value_or("");
}

Table fate_table(const Json& lineage) {
  Table table{{"run", "families", "born", "persist", "split", "merge", "end"}};
  for (const Json& layer : lineage.at("layers")) {
    const Json& families = layer.at("families");
    const auto count = [&](const char* key, const char* word) {
      const bool is_known = families.empty() || (families[0].at(key) != "first" && families[0].at(key) != "last");
      return is_known ? std::to_string(
                            std::ranges::count_if(families, [&](const Json& family) { return family.at(key) == word; }))
                      : "";
    };
    table.push_back({printable(layer.at("run").get<std::string>()), std::to_string(families.size()),
                     count("origin", "born"), count("fate", "persists"), count("fate", "splits"),
                     count("fate", "merges"), count("fate", "ends")});
  }
  return table;
}

}  // namespace mechgraph
