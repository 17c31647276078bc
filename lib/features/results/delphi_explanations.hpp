#pragma once

#include "features/results/descriptions.hpp"
#include "features/results/run_summary.hpp"

// delphi keeps each explanation as a JSON string in a file of its own, such as explanations/layers.5_latent12.txt.
// One folder has those of all modules.

namespace mechgraph {

/// Decides by the file's name alone.
bool is_delphi_explanation(const Path& file);

/// Reads the explanations of `module`. If that is empty, it reads those of the only module that can be the run's.
std::vector<Description> read_delphi_explanations(const std::vector<Path>& files, const RunSummary& summary,
                                                  const std::string& module);

/// The first number between dots, as in blocks.5.hook_resid_post or in layers.5.
std::optional<Index> layer_in_name(std::string_view name);

}  // namespace mechgraph
