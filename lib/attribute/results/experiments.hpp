#pragma once

#include "attribute/results/graph_results.hpp"

// Experiments are the user's data. Each has a file of its own, which no job removes, and holds its groups by their
// features.

namespace mechgraph {

/// A group of the graph, as an experiment keeps it.
AskedGroup asked_group(const DescribedGraph& graph, const DescribedGroup& group);

/// The experiments on graph `slug` whose fingerprints start with `fingerprint`, the oldest first.
std::vector<StoredExperiment> read_experiments(const Path& folder, const std::string& slug,
                                               const std::string& fingerprint);

/// The stored experiments without repeats, named by the numbers that their groups have in `graph`. A group that is gone
/// keeps its old name.
std::vector<InterventionResult> experiments_in(const DescribedGraph& graph,
                                               const std::vector<StoredExperiment>& stored);

}  // namespace mechgraph
