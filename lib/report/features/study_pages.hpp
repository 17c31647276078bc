#pragma once

#include "features/results/run_reader.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// One page with the plots and tables of the run's studies, if it has any. Those of an earlier state of the run are
/// left out.
void add_study_page(Report& report, const RunReader& run);

}  // namespace mechgraph
