#pragma once

#include "features/results/run_reader.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// One page on the CSV files of `compare`, if there are any: those given, and those in the run's comparisons/.
void add_comparison_page(Report& report, const RunReader& run, std::vector<Path> given);

}  // namespace mechgraph
