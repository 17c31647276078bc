#pragma once

#include <string>

#include "features/graphs/vocabulary.hpp"

namespace mechgraph {

/// SVG of a co-occurrence graph. The nodes stand on a circle, where labels cannot collide, clockwise from the top by
/// falling count. Area shows a node's count, and ink an edge's weight.
std::string graph_plot(const FeatureGraph& graph, const Vocabulary& vocabulary, const std::string& color);

}  // namespace mechgraph
