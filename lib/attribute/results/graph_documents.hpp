#pragma once

#include "attribute/results/graph_results.hpp"
#include "job/document/document.hpp"

// The results of `attribute`, for the terminal and for the page.

namespace mechgraph {

/// `route` is the address of the graph's page, into whose drawing the groups link.
Document graph_document(const DescribedGraph& graph, const std::string& route = "");
/// `routes` has the address of each graph's page, or is empty.
Document graphs_document(const std::vector<ListedGraph>& graphs, const std::vector<std::string>& routes = {});

/// The heading of a column of changes that were measured under `freeze`. Only the real model's are called "true".
std::string measured_heading(const std::string& freeze);
/// A caveat for a prompt with more tokens than the transcoders' context.
std::string context_caveat(Index tokens, Index context);

}  // namespace mechgraph
