#pragma once

#include "report/site/report.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

/// One page with the plots and tables of the run's studies, if it has any.
void add_study_page(Report& report, const RunFolder& folder);

}  // namespace mechgraph
