#pragma once

#include <string>
#include <vector>

#include "circuits/tasks/item.hpp"

namespace mechgraph {

/// JSON Lines, a JSON array, auto-circuit's JSON, or a table. docs/circuits.md lists the names of the fields.
std::vector<TextItem> read_task_file(const Path& path);

/// Separated by commas, semicolons or tabs. What stands above the header is skipped. `name` is for errors.
std::vector<TextItem> read_task_table(std::string_view text, const std::string& name);

}  // namespace mechgraph
