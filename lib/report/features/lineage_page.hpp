#pragma once

#include <functional>

#include "report/site/report.hpp"

namespace mechgraph {

/// One page that follows a set's families through its layers, or says which command makes the data for that.
/// `address_of_run` gives the address of a member's report by its name.
void add_lineage_page(Report& report, const Path& set,
                      const std::function<std::string(const std::string&)>& address_of_run);

}  // namespace mechgraph
