#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "base/json.hpp"
#include "io/table.hpp"
#include "job/document/svg.hpp"

namespace mechgraph {

/// A cell of a table. On the page, one with an address is a link.
struct Cell {
  Cell() = default;
  Cell(std::string shown, std::string link = "") : text(std::move(shown)), address(std::move(link)) {}
  Cell(const char* shown) : text(shown) {}

  std::string text;
  std::string address;
};

/// The first row is the header.
using LinkedTable = std::vector<std::vector<Cell>>;
LinkedTable with_room_for_links(const Table& table);
/// A table with no rows keeps its columns.
LinkedTable without_empty_columns(LinkedTable table);

/// Pairs of a short name and a value.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// A result as people read it. It is built once from the result's struct, and drawn for the terminal, as Markdown and
/// on a report's page. In all three, text stays text: callers escape nothing.
class Document {
 public:
  struct Text {
    enum class Kind { heading, paragraph, warning, lines };
    Kind kind;
    std::string text;
  };
  /// A figure. Only a report's page shows it.
  struct Drawing {
    std::string name;
    std::function<std::optional<Figure>()> draw;
  };
  /// A block that the page's script draws, and only the page shows. `kind` names it in report/web/blocks.js.
  struct View {
    std::string kind;
    Json content;
  };
  using Block = std::variant<Text, Facts, LinkedTable, Drawing, View>;

  Document& heading(std::string text) { return add(Text{Text::Kind::heading, std::move(text)}); }
  /// A paragraph. This and `warning` add nothing for an empty text.
  Document& text(std::string text) { return add(Text{Text::Kind::paragraph, std::move(text)}); }
  Document& warning(std::string text) { return add(Text{Text::Kind::warning, std::move(text)}); }
  /// Lines whose layout matters, in a font of fixed width.
  Document& lines(std::string text) { return add(Text{Text::Kind::lines, std::move(text)}); }
  /// Facts that follow facts join their list. Those with an empty value are left out.
  Document& facts(const Facts& facts);
  Document& table(const Table& table) { return linked_table(with_room_for_links(table)); }
  Document& linked_table(LinkedTable table) { return add(std::move(table)); }
  /// A `Chart` or a `Heatmap`, which is drawn only for the page. `name` goes into the name of its file.
  template <typename Drawable>
  Document& chart(std::string name, Drawable chart) {
    return add(
        Drawing{std::move(name), [chart = std::move(chart)]() -> std::optional<Figure> { return chart.draw(); }});
  }
  Document& figure(std::string name, std::optional<Figure> figure);
  Document& view(std::string kind, Json content) { return add(View{std::move(kind), std::move(content)}); }
  Document& append(const Document& other);

  const std::vector<Block>& blocks() const { return blocks_; }

  std::string for_terminal() const;
  std::string as_markdown() const;

 private:
  Document& add(Block block);

  std::vector<Block> blocks_;
};

}  // namespace mechgraph
