#pragma once

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// The page loads the details of so many consecutive rows at a time.
inline constexpr Index features_per_chunk = 128;

/// Collective. What the view of each feature shows; every rank writes its share of the files. Without activations there
/// are no contexts, and a histogram is of the events alone. Returns the files, relative to the report's `folder`.
std::vector<std::string> write_details(Output& out, const Path& folder, const RunReader& run,
                                       const std::optional<Activations>& activations);

}  // namespace mechgraph
