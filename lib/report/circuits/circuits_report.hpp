#pragma once
#include "storage/own_files.hpp"
#include "storage/run_folder.hpp"

// Each draws a report from finished files, and returns the page's path. None is collective. It goes into `place`, a
// name within `out` that may be empty.

namespace mechgraph {

/// A folder of `circuit discover`.
Path write_circuits_report(const RunFolder& folder, OwnFiles& out, const Path& place = RunFolder::report_folder);
/// A folder of `circuit study`.
Path write_circuit_studies_report(const RunFolder& folder, OwnFiles& out, const Path& place = RunFolder::report_folder);
/// Circuit files from anywhere.
Path write_circuit_files_report(const std::vector<Path>& files, OwnFiles& out, const Path& place = {});

}  // namespace mechgraph
