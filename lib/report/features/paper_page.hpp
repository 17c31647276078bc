#pragma once

#include "features/results/run_reader.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// One page on what the feature-graph paper reports: each kernel's clusters and their purity.
void add_paper_page(Report& report, const RunReader& run);

}  // namespace mechgraph
