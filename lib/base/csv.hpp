#pragma once

#include <string>
#include <vector>

namespace mechgraph {

/// One line of RFC 4180 CSV. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace mechgraph
