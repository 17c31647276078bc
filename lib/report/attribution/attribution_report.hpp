#pragma once

#include "io/formats.hpp"
#include "job/folder.hpp"
#include "job/own_files.hpp"

// These work as the reports of circuits_report.hpp. A feature or a family links to its page in its run's report, if
// that exists.

namespace mechgraph {

/// The report on a folder of `circuit features`.
Path write_effects_report(const ResultFolder& folder, OwnFiles& out, const Path& place = ResultFolder::report_folder);
/// The report on a folder of `circuit explain`.
Path write_explained_report(const ResultFolder& folder, OwnFiles& out, const Path& place = ResultFolder::report_folder);
/// The report on a folder of `attribute`.
Path write_graphs_report(const ResultFolder& folder, OwnFiles& out, const Path& place = ResultFolder::report_folder);

}  // namespace mechgraph
