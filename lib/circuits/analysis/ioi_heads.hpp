#pragma once

#include "circuits/results/scores.hpp"
#include "engine/edge_graph/circuit.hpp"

namespace mechgraph {

/// Which of the 26 heads of Wang et al.'s IOI circuit lie on a path from the input to the logits, by class. The graph
/// is GPT-2 small's. `chance_recall` is the share of all heads that do.
IoiHeadRecall recall_ioi_heads(const EdgeGraph& graph, const Circuit& circuit);

}  // namespace mechgraph
