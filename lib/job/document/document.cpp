#include "job/document/document.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

using Escape = std::string (*)(std::string_view);

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string terminal_cell(std::string_view text) {
  return with_backslashes(text, "|");
}

std::string markdown_cell(std::string_view text) {
  return with_backslashes(text, "|\\`*[<&");
}

/// A sentence may mark a command with backticks.
std::string markdown_sentence(std::string_view text) {
  return with_backslashes(text, "\\[<");
}

std::string each_line(std::string_view text, std::string_view indent, Escape escape) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string lines;
  for (const std::string_view line : split(text, '\n')) lines += fmt::format("{}{}\n", indent, escape(line));
  return lines;
}

/// Markdown, with the columns aligned so that it also reads in a terminal.
std::string aligned(const LinkedTable& table, Escape escape) {
  Table rows;
  std::vector<Index> widths(table.front().size(), 3);
  for (const std::vector<Cell>& cells : table) {
    std::vector<std::string>& row = rows.emplace_back(widths.size());
    for (std::size_t i = 0; i < std::min(widths.size(), cells.size()); ++i) {
      row[i] = escape(cells[i].text);
      widths[i] = std::max(widths[i], terminal_width(row[i]));
    }
  }
  std::vector<std::string>& rule = *rows.emplace(rows.begin() + 1);
  for (const Index width : widths) rule.emplace_back(width, '-');
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      text += "| " + row[i] + std::string(widths[i] - terminal_width(row[i]) + 1, ' ');
    text += "|\n";
  }
  return text;
}

std::string aligned(const Facts& facts) {
  Index width = 10;
  for (const auto& fact : facts) width = std::max(width, terminal_width(printable(fact.first)));
  std::string text;
  for (const auto& [name, value] : facts) text += fmt::format("{:<{}}  {}\n", printable(name), width, printable(value));
  return text;
}

std::string text_block(const Document::Text& block, bool is_markdown) {
  const Escape escape = is_markdown ? markdown_sentence : printable;
  switch (block.kind) {
    case Document::Text::Kind::heading:
      return fmt::format("## {}\n", escape(block.text));
    case Document::Text::Kind::warning:
      return "warning: " + each_line(block.text, "", escape);
    case Document::Text::Kind::lines:
      return each_line(block.text, is_markdown ? "    " : "", printable);
    default:
      return each_line(block.text, "", escape);
  }
}

}  // namespace

LinkedTable with_room_for_links(const Table& table) {
  LinkedTable rows;
  for (const std::vector<std::string>& row : table) rows.emplace_back(row.begin(), row.end());
  return rows;
}

LinkedTable without_empty_columns(LinkedTable table) {
  for (std::vector<Cell>& row : table) row.resize(table.front().size());
  for (Index place = std::ssize(table.front()) - 1; place >= 0 && table.size() > 1; --place) {
    if (!std::all_of(table.begin() + 1, table.end(), [&](const auto& row) { return row[place].text.empty(); }))
      continue;
    for (std::vector<Cell>& row : table) row.erase(row.begin() + place);
  }
  return table;
}

Document& Document::add(Block block) {
  const Text* const text = std::get_if<Text>(&block);
  if (text == nullptr || !text->text.empty()) blocks_.push_back(std::move(block));
  return *this;
}

Document& Document::facts(const Facts& facts) {
  for (const auto& fact : facts) {
    if (fact.second.empty()) continue;
    if (blocks_.empty() || !std::holds_alternative<Facts>(blocks_.back())) add(Facts());
    std::get<Facts>(blocks_.back()).push_back(fact);
  }
  return *this;
}

Document& Document::figure(std::string name, std::optional<Figure> figure) {
  return add(Drawing{std::move(name), [figure = std::move(figure)] { return figure; }});
}

Document& Document::append(const Document& other) {
  for (const Block& block : other.blocks_) {
    const Facts* const more = std::get_if<Facts>(&block);
    more != nullptr ? facts(*more) : add(block);
  }
  return *this;
}

std::string Document::for_terminal() const {
  std::string all;
  bool follows_table = false;
  for (const Block& block : blocks_) {
    if (std::holds_alternative<Drawing>(block) || std::holds_alternative<View>(block)) continue;
    const Text* const text = std::get_if<Text>(&block);
    const LinkedTable* const table = std::get_if<LinkedTable>(&block);
    if (follows_table || (!all.empty() && text != nullptr && text->kind == Text::Kind::heading)) all += '\n';
    follows_table = table != nullptr;
    if (text != nullptr) all += text_block(*text, false);
    if (table != nullptr) all += aligned(*table, terminal_cell);
    if (const Facts* const list = std::get_if<Facts>(&block)) all += aligned(*list);
  }
  return all;
}

std::string Document::as_markdown() const {
  std::vector<std::string> parts;
  for (const Block& block : blocks_) {
    if (const Text* const text = std::get_if<Text>(&block)) parts.push_back(text_block(*text, true));
    if (const auto* const table = std::get_if<LinkedTable>(&block)) parts.push_back(aligned(*table, markdown_cell));
    if (const Facts* const list = std::get_if<Facts>(&block)) {
      std::string& items = parts.emplace_back();
      for (const auto& [name, value] : *list)
        items += fmt::format("- {}: {}\n", markdown_cell(name), markdown_cell(value));
    }
  }
  return fmt::to_string(fmt::join(parts, "\n"));
}

}  // namespace mechgraph
