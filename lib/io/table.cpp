#include "io/table.hpp"

#include <algorithm>

#include <utf8proc.h>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// A character of Chinese or Japanese takes two columns, and a combining accent none.
Index terminal_width(std::string_view text) {
  Index width = 0;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const auto bytes =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
    width += bytes > 0 ? utf8proc_charwidth(point) : 1;
    text.remove_prefix(std::max<Index>(bytes, 1));
  }
  return width;
}

}  // namespace

std::string format_table(const Table& table) {
  Table rows = table;
  std::vector<Index> widths(rows.front().size(), 3);
  for (std::vector<std::string>& row : rows) {
    row.resize(widths.size());
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row[i] = replace_all(row[i], "|", "\\|");
      widths[i] = std::max(widths[i], terminal_width(row[i]));
    }
  }
  std::vector<std::string>& rule = *rows.emplace(rows.begin() + 1);
  for (const Index width : widths) rule.emplace_back(width, '-');

  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      text += "| " + row[i] + std::string(widths[i] - terminal_width(row[i]) + 1, ' ');
    }
    text += "|\n";
  }
  return text;
}

std::vector<std::string> parse_table_row(std::string_view line) {
  std::vector<std::string> cells;
  line.remove_prefix(1);
  for (std::size_t end = line.find(" |"); end != std::string_view::npos; end = line.find(" |")) {
    cells.push_back(replace_all(trim(line.substr(0, end)), "\\|", "|"));
    line.remove_prefix(end + 2);
  }
  return cells;
}

std::string figure(const Json& number, int decimals) {
  return number.is_number() ? fmt::format("{:.{}f}", number.get<double>(), decimals) : "unknown";
}

std::string percentage(const Json& share) {
  return share.is_number() ? fmt::format("{:.1f}%", 100 * share.get<double>()) : "undefined";
}

}  // namespace mechgraph
