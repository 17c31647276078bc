#pragma once

#include "base/json.hpp"
#include "features/pipeline/settings.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

// Both are collective, skip the stages whose outputs match, and return the content of summary.json on the root.
// Nothing is written until the inputs have been checked.

/// Activations only.
Json collect_run(const Communicator& comm, const Device& device, const RunSettings& settings, const Destination& out);

/// Activations, graphs, maps and tables.
Json full_run(const Communicator& comm, const Device& device, const RunSettings& settings, const Destination& out);

}  // namespace mechgraph
