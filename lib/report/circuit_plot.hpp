#pragma once

#include <string>

#include "circuits/graph/circuit.hpp"

namespace mechgraph {

/// SVG of a circuit: a row for each layer from the input up to the logits, with its heads and then its MLP. Nodes that
/// no edge touches are hollow.
std::string circuit_plot(const EdgeGraph& graph, const Circuit& circuit, const std::string& color);

}  // namespace mechgraph
