#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// One line of RFC 4180 CSV. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_row(const std::vector<std::string>& cells);

struct CsvRow {
  std::vector<std::string> cells;
  Index line = 0;  ///< where it starts, from 1
  bool unclosed_quote = false;
};

/// RFC 4180, on text with Unix line ends. Spaces are kept, and a quote within an unquoted cell is ordinary text.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  std::optional<CsvRow> next();

 private:
  std::string_view rest_;
  char separator_;
  Index line_ = 1;
};

}  // namespace mechgraph
