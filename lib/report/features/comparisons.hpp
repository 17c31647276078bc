#pragma once

#include "features/pipeline/finished_run.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// One page on the CSV files of `compare`, if there are any: those given, and those in the run's comparisons/.
void add_comparison_page(Report& report, const FinishedRun& run, std::vector<Path> given);

}  // namespace mechgraph
