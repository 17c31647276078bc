#pragma once

#include "base/json.hpp"
#include "compute/device.hpp"
#include "features/results/settings.hpp"
#include "storage/output.hpp"

namespace mechgraph {

// Both are collective, skip the stages whose outputs match, and return the content of summary.json on the root.
// Nothing is written until the inputs have been checked.

/// Activations only.
Json collect_run(Output& out, const Device& device, const RunSettings& settings);

/// Activations, graphs, maps and tables.
Json full_run(Output& out, const Device& device, const RunSettings& settings);

/// Refuses a file of the user's that a run would replace, before the work starts.
void claim_run_files(OwnFiles& files, const RunSettings& settings);

}  // namespace mechgraph
