#pragma once

#include "base/json.hpp"
#include "circuits/graph/circuit.hpp"

namespace mechgraph {

/// Which of the 26 heads of Wang et al.'s IOI circuit lie on a path from the input to the logits, by class. The graph
/// is GPT-2 small's. `chance_recall` is the share of all heads that do.
Json recall_ioi_heads(const EdgeGraph& graph, const Circuit& circuit);

/// As Markdown: a row for each class, and a column for each recall.
std::string ioi_heads_table(const std::vector<Json>& recalls);

}  // namespace mechgraph
