#include "io/csv.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/lines.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr Index max_title_rows = 50;

bool is_blank_cell(const std::string& cell) {
  return trim(cell).empty();
}

std::string csv_cell(std::string cell, char separator) {
  if (cell.find_first_of("=+-@\t\r") == 0 && !parse_number(cell)) cell.insert(0, "'");
  if (cell.find_first_of({separator, '"', '\r', '\n'}) == std::string::npos) return cell;
  return fmt::format("\"{}\"", replace_all(cell, "\"", "\"\""));
}

}  // namespace

std::string csv_row(const std::vector<std::string>& cells, char separator) {
  std::vector<std::string> escaped;
  escaped.reserve(cells.size());
  for (const std::string& cell : cells) escaped.push_back(csv_cell(cell, separator));
  return fmt::format("{}\n", fmt::join(escaped, std::string(1, separator)));
}

std::string_view unguarded(std::string_view cell) {
  return cell.starts_with('\'') && cell.find_first_of("=+-@") == 1 ? cell.substr(1) : cell;
}

Index column_named(const std::vector<std::string>& header, std::string_view name) {
  const auto found =
      std::ranges::find_if(header, [&](const std::string& cell) { return lower_case(trim(cell)) == name; });
  return found == header.end() ? -1 : found - header.begin();
}

bool CsvRow::is_blank() const {
  return std::ranges::all_of(cells, is_blank_cell);
}

int CsvReader::take(CsvRow& row) {
  if (++row_bytes_ > max_row_bytes_) {
    row.fault = "a row may have 256 MiB. Is a quote never closed?";
    return EOF;
  }
  const int c = next_with_unix_line_ends(*input_);
  if (c == '\n') ++line_;
  return c;
}

int CsvReader::read_quoted(CsvRow& row) {
  std::string& cell = row.cells.back();
  const std::string indent = std::exchange(cell, "");
  for (int c = take(row); c != '"' || input_->sgetc() == '"'; c = take(row)) {
    if (c == EOF) {
      if (row.fault.empty()) row.fault = "a quote is never closed";
      return c;
    }
    cell += static_cast<char>(c == '"' ? take(row) : c);
  }
  std::string spaces;
  int c = take(row);
  for (; c == ' '; c = take(row)) spaces += ' ';
  if (c == separator_ || c == '\n' || c == EOF) return c;
  if (cell.find_first_of({separator_, '\n'}) != std::string::npos) {
    row.fault = "text follows a closing quote. Put the whole cell in quotes, and double those inside it";
  }
  cell = fmt::format("{}\"{}\"{}", indent, replace_all(cell, "\"", "\"\""), spaces);
  return c;
}

std::optional<CsvRow> CsvReader::next() {
  if (input_->sgetc() == EOF) return std::nullopt;
  CsvRow row{{""}, line_};
  row_bytes_ = 0;
  bool may_open = true;
  for (int c = take(row);; c = take(row)) {
    if (c == '"' && may_open) c = read_quoted(row);
    if (c == '\n' || c == EOF) return row;
    may_open = c == separator_ || (may_open && c == ' ');
    if (c == separator_) {
      row.cells.emplace_back();
    } else {
      row.cells.back() += static_cast<char>(c);
    }
  }
}

std::optional<CsvHeader> CsvHeader::find(std::string_view start, const std::function<bool(const CsvRow&)>& fits) {
  std::optional<CsvHeader> best;
  for (const char separator : {'\n', ',', ';', '\t', '|'}) {
    std::stringbuf input{std::string(start.substr(0, 1 << 16))};
    CsvReader reader(input, separator);
    for (auto row = reader.next(); row && row->line <= max_title_rows; row = reader.next()) {
      if (!fits(*row)) continue;
      // A later row that fits under another separator is data.
      if (!best || std::pair(row->line, best->row.cells.size()) < std::pair(best->row.line, row->cells.size())) {
        best = CsvHeader{*row, separator};
      }
      break;
    }
  }
  return best;
}

CsvReader CsvHeader::open(std::streambuf& input) const {
  CsvReader reader(input, separator);
  while (reader.next().value_or(row).line < row.line) {
  }
  return reader;
}

bool CsvHeader::is_data(const CsvRow& other, const std::string& file) const {
  if (!other.fault.empty()) bad_input("{}, line {}: {}", file, other.line, other.fault);
  if (!std::ranges::all_of(other.cells | std::views::drop(row.cells.size()), is_blank_cell)) {
    bad_input("{}, line {}: there are more cells than the header has. Put a cell that holds the separator in quotes",
              file, other.line);
  }
  return !other.is_blank() && other.cells != row.cells;
}

std::vector<std::vector<std::string>> read_csv_table(const Path& file, std::string_view column) {
  const std::string text = read_text_file(file);
  const std::optional<CsvHeader> header =
      CsvHeader::find(text, [&](const CsvRow& row) { return column_named(row.cells, column) >= 0; });
  if (!header) return {};
  std::vector<std::vector<std::string>> rows{header->row.cells};
  std::stringbuf input(text);
  CsvReader reader = header->open(input);
  while (std::optional<CsvRow> row = reader.next()) {
    if (header->is_data(*row, file.string())) rows.emplace_back(std::move(row->cells)).resize(header->row.cells.size());
  }
  return rows;
}

}  // namespace mechgraph
