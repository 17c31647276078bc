#pragma once

#include "report/export/run_export.hpp"

namespace mechgraph {

/// Collective. Writes a line of JSON for each feature, a batch at a time, to the root's target. A name that ends in .gz
/// is compressed.
void write_feature_lines(const Communicator& comm, const RunExport& source, const Target& target);

}  // namespace mechgraph
