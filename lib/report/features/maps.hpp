#pragma once

#include "features/pipeline/finished_run.hpp"
#include "report/site/files.hpp"

namespace mechgraph {

/// A kernel's map for the page, in both layouts and with its clusters and families; and both layouts as figures.
void write_map_view(const FinishedRun& run, const std::string& kernel, ReportFiles& files);

}  // namespace mechgraph
