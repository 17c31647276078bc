#pragma once

#include "features/pipeline/finished_run.hpp"
#include "report/site/files.hpp"

namespace mechgraph {

/// The page loads the details of so many consecutive rows at a time.
inline constexpr Index features_per_chunk = 128;

/// Collective. What the view of each feature shows; every rank writes its share of the files. Without activations there
/// are no contexts, and a histogram is of the events alone. `files` counts on the root.
void write_details(const Communicator& comm, const FinishedRun& run, const std::optional<Activations>& activations,
                   ReportFiles& files);

/// To three significant digits, which then are all that JSON spells.
double rounded(double value);

}  // namespace mechgraph
