#pragma once

#include "features/results/run_reader.hpp"
#include "report/site/files.hpp"

namespace mechgraph {

/// A kernel's map for the page, in both layouts and with its clusters and families; and both layouts as figures.
void write_map_view(const RunReader& run, const std::string& kernel, ReportFiles& files);

}  // namespace mechgraph
