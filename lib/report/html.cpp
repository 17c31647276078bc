#include "report/html.hpp"

#include <fmt/format.h>

#include <array>

#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view style =
#include "style.inc"
    ;

}  // namespace

std::string escape_html(std::string_view text) {
  std::string result = escape_invalid_bytes(text);
  for (const auto& [from, to] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}) {
    result = replace_all(result, from, to);
  }
  return result;
}

std::string token_label(std::string_view token, Index max_characters) {
  constexpr char32_t control_pictures = 0x2400;
  std::string label;
  Index characters = 0;
  for (const char c : token) {
    const auto byte = static_cast<unsigned char>(c);
    const bool starts_character = (byte & 0xC0) != 0x80;
    if (starts_character && ++characters > max_characters) return escape_html(label + "…");
    if (c == ' ') {
      label += "·";
    } else if (c == '\n') {
      label += "↵";
    } else {
      label += byte < ' ' ? encode_code_point(control_pictures + byte) : std::string(1, c);
    }
  }
  return escape_html(label);
}

std::string group_color(Index group) {
  // Tableau 10, then hues a golden angle apart.
  constexpr std::array first{"#4e79a7", "#f28e2b", "#e15759", "#76b7b2", "#59a14f",
                             "#edc948", "#b07aa1", "#ff9da7", "#9c755f", "#bab0ac"};
  return group < std::ssize(first) ? first[group] : fmt::format("hsl({},55%,55%)", group * 1375 / 10 % 360);
}

std::string color_swatch(Index group) {
  return fmt::format(R"(<span class="swatch" style="background:{}"></span>)", group_color(group));
}

std::string definition_list(const std::vector<std::pair<std::string, std::string>>& entries) {
  std::string html = "<dl>";
  for (const auto& [term, value] : entries) html += fmt::format("<dt>{}</dt><dd>{}</dd>", term, value);
  return html + "</dl>\n";
}

std::string html_table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = "<table>";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    html += "<tr>";
    for (const std::string& cell : rows[i]) html += fmt::format("<{0}>{1}</{0}>", i == 0 ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>
{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}</body>
</html>
)",
                     title, style, body);
}

}  // namespace mechgraph
