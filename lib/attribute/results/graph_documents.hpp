#pragma once

#include "attribute/results/graph_results.hpp"
#include "job/document/document.hpp"

// The results of `attribute`, for the terminal and for the page.

namespace mechgraph {

/// `route` is that of its page, into whose drawing the groups link.
Document graph_document(const DescribedGraph& graph, const std::string& route = "");
/// `routes` has that of each graph's page, or is empty.
Document graphs_document(const std::vector<ListedGraph>& graphs, const std::vector<std::string>& routes = {});

/// The heading of a column of changes that were measured with this frozen. Only those of the real model are "true".
std::string measured_heading(const std::string& freeze);
/// A sentence on transcoders that are given more than their context.
std::string context_caveat(Index tokens, Index context);

}  // namespace mechgraph
