#pragma once

#include <functional>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// One line of RFC 4180 CSV. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_row(const std::vector<std::string>& cells, char separator = ',');
/// The cell without that apostrophe.
std::string_view unguarded(std::string_view cell);

/// The place of a column whose name is given in lower case, or -1 if there is none.
Index column_named(const std::vector<std::string>& header, std::string_view name);

struct CsvRow {
  std::vector<std::string> cells;
  Index line = 0;  ///< where it starts, from 1
  /// Why the row cannot be trusted. Empty if it can.
  std::string_view fault;

  bool is_blank() const;
};

/// RFC 4180, with any line ends. Spaces are kept, and a quote within an unquoted cell is ordinary text. So are the
/// quotes of a cell that only starts with a quotation, as in tables that quote nothing, unless they enclose a separator
/// or a line end.
class CsvReader {
 public:
  /// With \n as the separator, a row has one cell.
  CsvReader(std::streambuf& input, char separator, Index max_row_bytes = Index{1} << 28)
      : input_(&input), separator_(separator), max_row_bytes_(max_row_bytes) {}

  std::optional<CsvRow> next();

 private:
  /// The next byte of the row. EOF at the end of the input, and once the row is too long.
  int take(CsvRow& row);
  /// Reads a quoted cell, from after its opening quote. Returns the byte that follows the cell.
  int read_quoted(CsvRow& row);

  std::streambuf* input_;
  char separator_;
  Index max_row_bytes_;
  Index row_bytes_ = 0;
  Index line_ = 1;
};

/// A table's header, which may have a title above it.
struct CsvHeader {
  CsvRow row;
  char separator;

  /// Tries commas, semicolons, tabs and bars on the first 50 lines. Takes the first row that `fits`, at its widest.
  static std::optional<CsvHeader> find(std::string_view start, const std::function<bool(const CsvRow&)>& fits);
  /// Reads up to the first row of data.
  CsvReader open(std::streambuf& input) const;
  /// False for a blank row, or the header again. Refuses a row that has a fault, or more cells than the header.
  bool is_data(const CsvRow& other, const std::string& file) const;
};

/// The header that has this column, in any letter case, and the rows below it at its width. Empty if there is none.
std::vector<std::vector<std::string>> read_csv_table(const Path& file, std::string_view column);

}  // namespace mechgraph
