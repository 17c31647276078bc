#pragma once

#include "effects/results/effect_tables.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// `runs` has each dictionary's run folder. Gives the addresses of the runs that have a report.
RunPages run_pages(Report& report, const std::map<std::string, Path>& runs);

}  // namespace mechgraph
