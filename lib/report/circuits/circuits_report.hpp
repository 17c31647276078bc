#pragma once
#include "io/formats.hpp"
#include "job/folder.hpp"
#include "job/own_files.hpp"

// Each function draws a report from finished files into `place`, a name within `out` that may be empty, and returns the
// page's path. None is collective.

namespace mechgraph {

/// The report on a folder of `circuit discover`.
Path write_circuits_report(const ResultFolder& folder, OwnFiles& out, const Path& place = ResultFolder::report_folder);
/// The report on a folder of `circuit study`.
Path write_circuit_studies_report(const ResultFolder& folder, OwnFiles& out,
                                  const Path& place = ResultFolder::report_folder);
/// The report on a folder of `circuit patch`.
Path write_patching_report(const ResultFolder& folder, OwnFiles& out, const Path& place = ResultFolder::report_folder);
/// The report on circuit files from anywhere.
Path write_circuit_files_report(const std::vector<Path>& files, OwnFiles& out, const Path& place = {});

}  // namespace mechgraph
