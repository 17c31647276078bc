#pragma once

#include "storage/own_files.hpp"
#include "storage/run_folder.hpp"

// As the reports of circuits_report.hpp. A feature or a family links to its page in its run's report, if that is there.

namespace mechgraph {

/// A folder of `circuit features`.
Path write_effects_report(const RunFolder& folder, OwnFiles& out, const Path& place = RunFolder::report_folder);
/// A folder of `circuit explain`.
Path write_explained_report(const RunFolder& folder, OwnFiles& out, const Path& place = RunFolder::report_folder);
/// A folder of `attribute`.
Path write_graphs_report(const RunFolder& folder, OwnFiles& out, const Path& place = RunFolder::report_folder);

}  // namespace mechgraph
