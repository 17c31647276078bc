#pragma once

#include "storage/run_folder.hpp"

namespace mechgraph {

/// Draws the report of a merged sweep from its files, and returns the page's path. Not collective.
Path write_sweep_report(const RunFolder& folder);

}  // namespace mechgraph
