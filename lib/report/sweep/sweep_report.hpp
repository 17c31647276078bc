#pragma once

#include "storage/own_files.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

/// Draws the report of a merged sweep from its files, and returns the page's path. It goes into `place`, a name within
/// `out` that may be empty. Not collective.
Path write_sweep_report(const RunFolder& folder, OwnFiles& out, const Path& place = RunFolder::report_folder);

}  // namespace mechgraph
