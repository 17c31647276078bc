#include "features/results/name_rows.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/strings.hpp"
#include "engine/codes/codes.hpp"
#include "io/csv.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

CsvHeader header_of(const Path& file, std::string_view text) {
  const std::optional<CsvHeader> header = CsvHeader::find(text, [](const CsvRow& row) {
    return column_named(row.cells, "name") >= 0 &&
           std::max(column_named(row.cells, "family"), column_named(row.cells, "feature")) >= 0;
  });
  if (!header)
    bad_input("{} needs a header with the column name, and family or feature, as in `family,name`", file.string());
  return *header;
}

/// How R, pandas, spreadsheets and databases write a missing number.
bool is_missing_number(std::string_view cell) {
  constexpr std::array words{"", "na", "<na>", "n/a", "#n/a", "nan", "null", "none"};
  return std::ranges::count(words, lower_case(cell)) > 0;
}

std::optional<NameRow> parse_name_row(const CsvHeader& header, CsvRow row, const std::string& where) {
  row.cells.resize(header.row.cells.size());
  const auto cell = [&](std::string_view name) {
    const Index place = column_named(header.row.cells, name);
    return place < 0 ? std::string_view() : trim(row.cells[place]);
  };
  const std::string_view name = unguarded(cell("name"));
  const bool has_family = !is_missing_number(cell("family"));
  const bool has_feature = !is_missing_number(cell("feature"));
  if (name.empty() || (!has_family && !has_feature && is_missing_number(name))) return std::nullopt;
  if (has_family == has_feature)
    bad_input("{}: a name is for a family or for a feature. Fill in exactly one of the two", where);
  if (count_characters(name) > max_name_characters)
    bad_input("{}: a name may have {} characters", where, max_name_characters);
  const std::string kind = has_family ? "family" : "feature";
  // pandas makes floats of a column that has an empty cell.
  const double number = parse_number(cell(kind)).value_or(-1);
  if (number < 0 || number >= max_features || number != std::floor(number))
    bad_input("{}: the {} is {:?}, but must be its number", where, kind, shortened(cell(kind), 40));
  return NameRow{kind, static_cast<Index>(number), std::string(name)};
}

}  // namespace

std::string checked_name(std::string_view name) {
  if (trim(name).empty() || count_characters(trim(name)) > max_name_characters)
    bad_input("a name must have from 1 to {} characters", max_name_characters);
  return std::string(trim(name));
}

std::vector<NameRow> read_name_rows(const Path& file) {
  std::vector<NameRow> rows;
  const std::string text = std::filesystem::exists(file) ? read_text_file(file) : "";
  if (trim(text).empty()) return rows;
  const CsvHeader header = header_of(file, text);
  std::stringbuf input(text);
  for (CsvReader reader = header.open(input); const std::optional<CsvRow> row = reader.next();) {
    if (!header.is_data(*row, file.string())) continue;
    if (const std::optional<NameRow> named =
            parse_name_row(header, *row, fmt::format("{}, line {}", file.string(), row->line)))
      rows.push_back(*named);
  }
  return rows;
}

void append_name_row(const Path& file, const NameRow& row, Permissions withheld) {
  if (!std::filesystem::exists(file) || trim(read_text_file(file)).empty()) {
    Target target(file);
    target.withheld = withheld;
    write_file(target, csv_row({"family", "feature", "name"}));
  }
  const std::string text = read_text_file(file);
  const CsvHeader header = header_of(file, text);
  const Index place = column_named(header.row.cells, row.kind);
  if (place < 0) bad_input("{} has no column {}. Add it to the header", file.string(), row.kind);
  std::vector<std::string> cells(header.row.cells.size());
  cells[place] = std::to_string(row.number);
  cells[column_named(header.row.cells, "name")] = row.name;
  append_to_file(file, (text.ends_with('\n') || text.ends_with('\r') ? "" : "\n") + csv_row(cells, header.separator));
}

}  // namespace mechgraph
