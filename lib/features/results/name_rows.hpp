#pragma once

#include <string>
#include <vector>

#include "base/writing.hpp"

// Reads and extends names.csv, which people also edit in spreadsheets.

namespace mechgraph {

inline constexpr Index max_name_characters = 200;

/// A name that the user gives, without the spaces around it. Refuses one that is empty or too long.
std::string checked_name(std::string_view name);

/// A row of names.csv.
struct NameRow {
  /// "family" or "feature".
  std::string kind;
  Index number;
  std::string name;
};

/// Empty if there is no such file.
std::vector<NameRow> read_name_rows(const Path& file);

/// Adds a row at the end, with the file's own columns and separator, and changes nothing else in it.
void append_name_row(const Path& file, const NameRow& row, Permissions withheld);

}  // namespace mechgraph
