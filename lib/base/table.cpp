#include "base/table.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

std::size_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string format_table(const Table& table) {
  Table rows = table;
  std::vector<std::size_t> widths(rows.front().size(), 3);
  for (std::vector<std::string>& row : rows) {
    row.resize(widths.size());
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row[i] = replace_all(row[i], "|", "\\|");
      widths[i] = std::max(widths[i], characters(row[i]));
    }
  }
  std::vector<std::string>& rule = *rows.emplace(rows.begin() + 1);
  for (const std::size_t width : widths) rule.emplace_back(width, '-');

  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      text += "| " + row[i] + std::string(widths[i] - characters(row[i]) + 1, ' ');
    }
    text += "|\n";
  }
  return text;
}

std::string figure(const Json& number, int decimals) {
  return number.is_number() ? fmt::format("{:.{}f}", number.get<double>(), decimals) : "unknown";
}

std::string percentage(const Json& share) {
  return share.is_number() ? fmt::format("{:.1f}%", 100 * share.get<double>()) : "undefined";
}

}  // namespace mechgraph
