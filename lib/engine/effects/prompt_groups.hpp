#pragma once

#include "engine/prompts/prompt.hpp"

// Mean ablation gives a feature its mean at the same position of like prompts, as Marks et al. do. A *group* is such
// prompts: consecutive ones of one length, at most 40 and about 1,024 tokens.

namespace mechgraph {

/// The sort is stable, and makes groups as large as they can be.
std::vector<Prompt> sorted_by_length(Prompts prompts);

/// For each token of the prompts, a number that it shares with those at its position in its group.
std::vector<Index> mean_slots(Prompts prompts);

/// Cuts the prompts into runs of at most `max_tokens`, unless one prompt is longer. With `keeps_groups`, no group is
/// split, even if it is longer.
std::vector<Range> cut_prompts(Prompts prompts, Index max_tokens, bool keeps_groups);

}  // namespace mechgraph
