#pragma once

#include <string>

#include "features/graphs/settings.hpp"
#include "features/graphs/vocabulary.hpp"

namespace mechgraph {

enum class GraphKind {
  cooccurrence,
  /// The same nodes, with an edge from the token that comes first to the one that follows.
  directed,
  /// A star: the feature, and an edge to a node for each role and token.
  role,
};

/// A whole GraphML document. It holds one graph, since most readers stop after the first.
std::string graphml(const FeatureGraph& graph, GraphKind kind, const GraphSettings& settings,
                    const Vocabulary& vocabulary);

}  // namespace mechgraph
