#pragma once

#include "effects/results/effect_tables.hpp"
#include "report/site/report.hpp"

namespace mechgraph {

/// From the folders of runs by dictionary, the addresses of those that have a report.
RunPages run_pages(Report& report, const std::map<std::string, Path>& runs);

}  // namespace mechgraph
