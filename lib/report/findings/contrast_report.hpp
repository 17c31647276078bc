#pragma once

#include "job/folder.hpp"
#include "job/own_files.hpp"

namespace mechgraph {

/// From the summary in the folder of a contrast. `place` is the report's folder, as a name within `out`. Returns the
/// page.
Path write_contrast_report(const ResultFolder& folder, OwnFiles& out, const Path& place);

}  // namespace mechgraph
