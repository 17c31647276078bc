#pragma once

#include "attribute/results/graph_results.hpp"
#include "dictionary_set/names/feature_names.hpp"
#include "job/output.hpp"

// The folder of `attribute`, to which each command adds its prompts' graphs.

namespace mechgraph {

inline constexpr const char* graph_list_file = "graph-metadata.json";

/// The graphs that the folder holds. All their fingerprints start with that of the model and the transcoders.
std::vector<CostlyFiles> costly_graphs(const Path& folder, const std::string& fingerprint);

/// What the finished graphs of a folder come to.
struct FolderContents {
  FolderContents() = default;
  /// Also brings each graph's list of interventions up to date with its experiments' files. Refuses a graph that was
  /// not made from the matrix beside it, or whose fingerprint does not start with the folder's.
  FolderContents(OwnFiles& files, const std::string& fingerprint);

  std::vector<ListedGraph> graphs;
  /// Each graph's entry in the `graph_list_file`.
  std::vector<Json> metadata;
  /// The layer and id of each feature that any graph has kept.
  std::set<std::array<Index, 2>> features;
};

/// Collective. Makes features/NUMBER.json for those of the root's features that have a run.
void write_details(Output& out, const std::set<std::array<Index, 2>>& features, const FeatureNames& names);

}  // namespace mechgraph
