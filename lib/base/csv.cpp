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

std::optional<CsvRow> CsvReader::next() {
  if (rest_.empty()) return std::nullopt;
  CsvRow row{{""}, line_};
  bool& in_quotes = row.unclosed_quote;
  while (!rest_.empty()) {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    if (c == '"' && in_quotes && rest_.starts_with('"')) {
      row.cells.back() += c;
      rest_.remove_prefix(1);
    } else if (c == '"' && (in_quotes || trim(row.cells.back()).empty())) {
      if (!in_quotes) row.cells.back().clear();
      in_quotes = !in_quotes;
    } else if (c == separator_ && !in_quotes) {
      row.cells.emplace_back();
    } else if (c == '\n' && !in_quotes) {
      break;
    } else {
      row.cells.back() += c;
    }
  }
  return row;
}

}  // namespace mechgraph
