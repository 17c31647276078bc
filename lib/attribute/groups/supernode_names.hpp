#pragma once

#include "attribute/groups/grouped_graph.hpp"

namespace mechgraph {

/// A name for each supernode: one that the user has given to most of it, or else the words on which its members fire.
/// One that feeds the logits directly adds the tokens that it has `promoted`, as in "is, was → hot, warm".
std::vector<std::string> name_supernodes(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted,
                                         const FeatureNames& names, const Vocabulary& vocabulary);

}  // namespace mechgraph
