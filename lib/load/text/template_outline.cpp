#include "load/text/template_outline.hpp"

#include <algorithm>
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

}  // namespace

TemplateOutline::TemplateOutline(std::string_view jinja) {
  static const Pattern tags(R"(\{#[\s\S]*?#\}|\{[{%](?:)" + jinja_string + R"(|[^'"])*?[%}]\})");
  const std::string source = replace_all(jinja, "\r\n", "\n");
  std::string_view last_tag;
  std::string_view text;
  tags.split(std::string_view(source).substr(0, source.size() - (source.ends_with('\n') ? 1 : 0)),
             [&](std::string_view piece, bool is_tag) {
               if (is_tag) loose_text += printed(last_tag, text, piece);
               if (is_tag && !piece.starts_with("{#")) add_tag(piece);
               if (is_tag) last_tag = piece;
               text = is_tag ? "" : piece;
             });
  loose_text += printed(last_tag, text, "");
}

void TemplateOutline::add_tag(std::string_view tag) {
  static const Pattern parts(R"(\[\s*['"]\w+['"]\s*\]|)" + jinja_string + R"(|[A-Za-z_]\w*)");
  tag = tag.substr(2, tag.size() - 4);
  if (tag.starts_with('-')) tag.remove_prefix(1);
  if (tag.ends_with('-')) tag.remove_suffix(1);
  parts.split(tag, [&](std::string_view piece, bool is_part) {
    if (!is_part) {
      std::ranges::copy_if(piece, std::back_inserter(code), [](unsigned char c) { return std::isspace(c) == 0; });
    } else if (piece.starts_with('[')) {
      const std::string name = unescaped(trim(piece.substr(1, piece.size() - 2)));
      code += "." + *words.insert(name).first;
    } else if (piece.starts_with('\'') || piece.starts_with('"')) {
      add_string(unescaped(piece));
    } else {
      code += *words.emplace(piece).first;
    }
  });
  code += ';';
}

void TemplateOutline::add_string(std::string text) {
  if (code.ends_with("raise_exception(")) return;
  if (code.ends_with("`+")) {
    code.resize(code.size() - 2);
  } else {
    code += '`';
  }
  code += text + '`';
  strings.push_back(std::move(text));
}

std::string TemplateOutline::between(std::string_view before, std::string_view after) const {
  const std::size_t at = code.find(before);
  if (at == std::string::npos) return "";
  const std::size_t begin = at + before.size();
  const std::size_t end = code.find(after, begin);
  return end == std::string::npos ? "" : code.substr(begin, end - begin);
}

}  // namespace mechgraph
