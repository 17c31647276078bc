#pragma once

#include <string>
#include <vector>

#include "circuits/tasks/item.hpp"

namespace mechgraph {

/// The user's names for the fields or columns of a task file. One that is empty is found by its usual names.
struct TaskFields {
  std::string prompt, corrupt, good, bad;
};

/// JSON Lines, a JSON array, auto-circuit's JSON, or a table. docs/circuits.md lists the usual names of the fields.
std::vector<TextItem> read_task_file(const Path& path, const TaskFields& named = {});

/// Reads a table whose cells are parted by commas, semicolons or tabs. Lines above the header are skipped. `name` is
/// for errors.
std::vector<TextItem> read_task_table(std::string_view text, const std::string& name, const TaskFields& named = {});

}  // namespace mechgraph
