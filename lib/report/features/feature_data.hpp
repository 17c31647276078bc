#pragma once

#include "features/results/logit_file.hpp"
#include "report/features/passages.hpp"

namespace mechgraph {

// What the view of a feature loads, as web/feature.js reads it.

Json graph_data(const FeatureGraph& graph, const Vocabulary& vocabulary);

/// Without activations there are no `passages`, and the histogram is of the events alone.
Json profile_data(const RunReader& run, const FeatureGraph& graph, const Profile& profile,
                  const Passages::OfFeature* passages, const std::vector<std::string>& origins);

/// `row` counts within `logits`.
Json logit_data(const ExtremeLogits& logits, Index row, const Vocabulary& vocabulary);

/// To three significant digits, which then are all that JSON spells.
double rounded(double value);

}  // namespace mechgraph
