#include "load/text/jinja_tags.hpp"

#include <utility>

#include "base/strings.hpp"
#include "load/text/pattern.hpp"

namespace mechgraph {
namespace {

const std::string jinja_string = R"re('(?:[^'\\]|\\[\s\S])*+'|"(?:[^"\\]|\\[\s\S])*+")re";

std::string unescaped(std::string_view quoted) {
  std::string text;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
    const bool is_escape = quoted[at] == '\\';
    const char c = quoted[is_escape ? ++at : at];
    if (is_escape && std::string_view("n\\'\"").find(c) == std::string_view::npos) text += '\\';
    text += is_escape && c == 'n' ? '\n' : c;
  }
  return text;
}

/// What Jinja prints of the text between two tags, with trim_blocks and lstrip_blocks on, as in transformers.
std::string_view printed(std::string_view before, std::string_view text, std::string_view after) {
  const bool is_stripped =
      (before.size() > 2 && before[before.size() - 3] == '-') || (after.size() > 2 && after[2] == '-');
  if (is_stripped) return trim(text);
  const bool starts_line = before.empty() || text.find('\n') != std::string_view::npos;
  if (!before.ends_with("}}") && text.starts_with('\n')) text.remove_prefix(1);
  if (starts_line && !after.empty() && !after.starts_with("{{"))
    text = text.substr(0, text.find_last_not_of(" \t") + 1);
  return text;
}

JinjaTag read_tag(std::string_view text) {
  static const Pattern parts(R"(\[\s*['"]\w+['"]\s*\]|)" + jinja_string + R"(|\w+|\S)");
  JinjaTag tag{text.starts_with("{{") ? JinjaTag::Kind::print : JinjaTag::Kind::statement, {}};
  text = text.substr(2, text.size() - 4);
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.ends_with('-')) text.remove_suffix(1);
  parts.split(text, [&](std::string_view part, bool is_part) {
    if (!is_part) return;
    if (part.size() > 1 && part.starts_with('[')) {
      tag.parts.insert(tag.parts.end(), {".", unescaped(trim(part.substr(1, part.size() - 2)))});
    } else {
      tag.parts.push_back(part.starts_with('\'') || part.starts_with('"') ? '`' + unescaped(part) + '`'
                                                                          : std::string(part));
    }
  });
  return tag;
}

}  // namespace

std::vector<JinjaTag> read_jinja(std::string_view jinja) {
  static const Pattern tag_pattern(R"(\{#[\s\S]*?#\}|\{[{%](?:)" + jinja_string + R"(|[^'"%}]|[%}](?!\}))*+[%}]\})");
  const std::string source = replace_all(jinja, "\r\n", "\n");
  std::vector<JinjaTag> tags;
  std::string_view last_tag;
  std::string_view text;
  const auto add_text_before = [&](std::string_view tag) {
    if (const std::string_view kept = printed(last_tag, std::exchange(text, ""), tag); !kept.empty())
      tags.push_back({JinjaTag::Kind::text, {std::string(kept)}});
    last_tag = tag;
  };
  tag_pattern.split(std::string_view(source).substr(0, source.size() - (source.ends_with('\n') ? 1 : 0)),
                    [&](std::string_view piece, bool is_tag) {
                      if (!is_tag) text = piece;
                      if (is_tag) add_text_before(piece);
                      if (is_tag && !piece.starts_with("{#")) tags.push_back(read_tag(piece));
                    });
  add_text_before("");
  return tags;
}

}  // namespace mechgraph
