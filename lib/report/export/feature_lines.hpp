#pragma once

#include "report/export/run_export.hpp"

// A line's `contexts` are the 10 strongest, whose `interval` is null, and then those of each interval from 4 down to 0.
// Each has `tokens` as texts, their `activations`, the `center` among them, and its `source` and `document`.

namespace mechgraph {

/// Collective. Writes a line of JSON for each feature, a batch at a time, to the root's target. A name that ends in .gz
/// is compressed.
void write_feature_lines(const Communicator& comm, const RunExport& source, const Target& target);

}  // namespace mechgraph
