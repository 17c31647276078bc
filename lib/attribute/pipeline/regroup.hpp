#pragma once

#include "attribute/pipeline/attribute.hpp"

namespace mechgraph {

/// One edit of a graph's groups, by the numbers that the graph shows. It may also be none.
struct GroupEdit {
  std::vector<Index> merged;
  std::optional<Index> split;
  /// As --intervene names features.
  std::string features;
  std::optional<Index> group;
  /// For the group that the edit makes, or for `group`.
  std::string name;
  bool resets = false;

  Options options();
  /// Refuses several edits at once.
  void check() const;
};

/// The graph in a folder of `attribute` that has this slug or prompt. Without either, its only one.
DescribedGraph find_graph(const Path& folder, const std::string& slug_or_prompt);

/// The job that makes a stored graph's groups again, from its matrix and with its own pruning and number of groups.
/// `settings` are the folder's. Collective.
PromptGraphs revisit(const Communicator& comm, TracingModel& model, const Path& folder, const DescribedGraph& graph,
                     AttributeSettings settings);

/// Collective. Keeps the edit with the graph, and then ablates and checks its groups again, and makes the experiments
/// of the settings. The root gets the graph as it is then.
DescribedGraph regroup(Output& out, TracingModel& model, const std::string& slug_or_prompt, const GroupEdit& edit,
                       const AttributeSettings& settings);

}  // namespace mechgraph
