#include "base/csv.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

std::string csv_cell(std::string cell) {
  if (cell.find_first_of("=+-@\t\r") == 0 && !parse_number(cell)) cell.insert(0, "'");
  if (cell.find_first_of(",\"\r\n") == std::string::npos) return cell;
  return fmt::format("\"{}\"", replace_all(cell, "\"", "\"\""));
}

}  // namespace

std::string csv_row(const std::vector<std::string>& cells) {
  std::vector<std::string> escaped;
  escaped.reserve(cells.size());
  for (const std::string& cell : cells) escaped.push_back(csv_cell(cell));
  return fmt::format("{}\n", fmt::join(escaped, ","));
}

}  // namespace mechgraph
