#pragma once

#include "features/activations/manifest.hpp"
#include "features/pipeline/results.hpp"

namespace mechgraph {

/// The versions of mechgraph, and of the libraries that its results pass through.
std::map<std::string, std::string> software_versions();

/// The two parts of summary.json: what `collect` knows, and what `run` adds.
ActivationSummary summarize_activations(const Manifest& manifest, int ranks);
AnalysisSummary summarize_results(const RunResults& results);

}  // namespace mechgraph
