#include "attribute/results/own_groups.hpp"

#include <set>

#include "attribute/results/experiments.hpp"
#include "io/hash.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {

std::string OwnGroups::file(const std::string& slug, const std::string& transcoders) {
  return fmt::format("groups/{}.{}.json", slug, sha256(transcoders).substr(0, 8));
}

std::optional<OwnGroups> OwnGroups::read(const Path& folder, const std::string& slug, const std::string& transcoders) {
  const Path path = folder / file(slug, transcoders);
  if (!std::filesystem::exists(path)) return std::nullopt;
  auto own = read_result<OwnGroups>(path);
  if (own.slug != slug) bad_input("{} holds the groups of another prompt. Move it away", path.string());
  std::set<FeaturePlace> seen;
  for (OwnGroup& group : own.groups) {
    std::ranges::sort(group.features);
    for (const FeaturePlace& place : group.features) {
      if (!seen.insert(place).second)
        bad_input("{} has feature {}:{}@{} twice", path.string(), place[0], place[2], place[1]);
    }
  }
  return own;
}

OwnGroups OwnGroups::of(const DescribedGraph& graph) {
  OwnGroups own{.slug = graph.slug};
  for (const DescribedGroup& group : graph.groups) own.groups.push_back({"", asked_group(graph, group).features});
  return own;
}

Index OwnGroups::place_of(const DescribedGraph& graph, Index number) const {
  if (number >= std::ssize(graph.groups))
    bad_input("there is no group {}: the graph has {}, numbered from 0", number, graph.groups.size());
  const std::vector<FeaturePlace> shown = asked_group(graph, graph.groups[number]).features;
  const auto found =
      std::ranges::find_if(groups, [&](const OwnGroup& group) { return std::ranges::includes(group.features, shown); });
  if (found == groups.end())
    bad_input("the graph does not show your last edit yet. `mechgraph regroup` without an edit brings it up to date");
  return found - groups.begin();
}

Index OwnGroups::merge(std::vector<Index> places) {
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  if (places.size() < 2) bad_input("a merge needs two different groups");
  OwnGroup& merged = groups[places.front()];
  for (const Index place : std::span(places).subspan(1)) {
    if (merged.name.empty()) merged.name = groups[place].name;
    std::ranges::move(std::exchange(groups[place].features, {}), std::back_inserter(merged.features));
  }
  std::ranges::sort(merged.features);
  for (; places.size() > 1; places.pop_back()) groups.erase(groups.begin() + places.back());
  return places.front();
}

Index OwnGroups::take_out(std::vector<FeaturePlace> features) {
  std::ranges::sort(features);
  for (OwnGroup& group : groups)
    std::erase_if(group.features,
                  [&](const FeaturePlace& place) { return std::ranges::binary_search(features, place); });
  std::erase_if(groups, [](const OwnGroup& group) { return group.features.empty(); });
  groups.push_back({"", std::move(features)});
  return std::ssize(groups) - 1;
}

}  // namespace mechgraph
