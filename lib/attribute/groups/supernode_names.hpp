#pragma once

#include "attribute/groups/grouped_graph.hpp"

namespace mechgraph {

/// A name for each supernode: one that the user has given to most of it, or else the words on which its members fire.
/// One that feeds the logits directly adds the tokens that it has `promoted`, as in "is, was → hot, warm".
///
/// The words are the three most typical of the members' events, with each member weighted by its influence. If a third
/// of the flow that leaves goes straight to the logits, up to three tokens follow: of the 30 likeliest, those whose
/// logits fall most when the group is ablated. A description or a user's name with over half of the influence replaces
/// both.
std::vector<std::string> name_supernodes(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted,
                                         const FeatureNames& names, const Vocabulary& vocabulary);

}  // namespace mechgraph
