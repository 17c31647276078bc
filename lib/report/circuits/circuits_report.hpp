#pragma once

// Each draws a report from finished files, and returns the page's path. None is collective.

#include "storage/run_folder.hpp"

namespace mechgraph {

/// A folder of `circuit discover`.
Path write_circuits_report(const RunFolder& folder);
/// A folder of `circuit study`.
Path write_circuit_studies_report(const RunFolder& folder);
/// Circuit files from anywhere, into the folder `out`.
Path write_circuit_files_report(const std::vector<Path>& files, const Path& out);

}  // namespace mechgraph
