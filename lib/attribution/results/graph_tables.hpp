#pragma once

#include "io/table.hpp"

// The results of `attribute` as tables and sentences, for the terminal and for the page.

namespace mechgraph {

// These take a SLUG.groups.json. A change is that of its first logit.

Table supernode_table(const Json& graph);
Table intervention_table(const Json& graph);
/// The next tokens, with their probabilities.
std::string describe_logit_nodes(const Json& graph);
/// Its size before and after pruning, and its scores.
std::string describe_graph_size(const Json& graph);

/// From the `graphs` of summary.json.
Table graphs_table(const Json& graphs);
/// From a `check`. Empty for null.
std::string describe_check(const Json& check);

}  // namespace mechgraph
