#pragma once

#include "attribute/results/graph_results.hpp"

// Once the user has edited a graph's groups, all of its groups are the user's data. They are kept by their features, in
// a file that no job removes.

namespace mechgraph {

struct OwnGroup {
  /// Empty for a group that is named automatically.
  std::string name;
  /// Sorted.
  std::vector<FeaturePlace> features;
};
MECHGRAPH_JSON(OwnGroup, name, features)

struct OwnGroups {
  std::string format = "mechgraph.own-groups";
  Index version = format_version;
  std::string slug;
  /// No feature is in two.
  std::vector<OwnGroup> groups;

  /// The file's name within the folder. Other `transcoders`, by their fingerprint, have another file.
  static std::string file(const std::string& slug, const std::string& transcoders);
  /// None if the graph has not been edited.
  static std::optional<OwnGroups> read(const Path& folder, const std::string& slug, const std::string& transcoders);
  /// The groups that the graph shows now.
  static OwnGroups of(const DescribedGraph& graph);

  /// The place of the group that the graph shows under this number. Refuses a number that it does not show.
  Index place_of(const DescribedGraph& graph, Index number) const;
  /// Makes one of the groups at these places, in the place of the first in order. It has the first name among them.
  /// Returns its place.
  Index merge(std::vector<Index> places);
  /// Takes the features out of their groups, and makes a last group of them. Returns its place.
  Index take_out(std::vector<FeaturePlace> features);
};
MECHGRAPH_JSON(OwnGroups, format, version, slug, groups)

}  // namespace mechgraph
