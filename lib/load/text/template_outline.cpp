#include "load/text/template_outline.hpp"

#include "load/text/jinja_pruning.hpp"

namespace mechgraph {

TemplateOutline::TemplateOutline(std::string_view jinja) {
  bool follows_print = false;
  for (const JinjaTag& tag : reached_by_plain_chats(read_jinja(jinja))) {
    if (tag.kind == JinjaTag::Kind::text) {
      loose_text += tag.parts.front();
      continue;
    }
    const bool is_print = tag.kind == JinjaTag::Kind::print;
    if (is_print && follows_print) code.back() = '+';
    for (const std::string& part : tag.parts) add_part(part);
    code += ';';
    follows_print = is_print;
  }
}

void TemplateOutline::add_part(const std::string& part) {
  if (part.size() < 2 || !part.starts_with('`')) {
    if (std::isalpha(static_cast<unsigned char>(part.front())) != 0 || part.starts_with('_')) words.insert(part);
    code += part;
  } else if (code.ends_with("`+") && !strings.empty()) {
    code.replace(code.size() - 2, 2, part, 1);
    strings.back().append(part, 1, part.size() - 2);
  } else if (!code.ends_with("raise_exception(")) {
    code += part;
    strings.push_back(part.substr(1, part.size() - 2));
  }
}

std::string TemplateOutline::between(std::string_view before, std::string_view after) const {
  const std::size_t at = code.find(before);
  if (at == std::string::npos) return "";
  const std::size_t begin = at + before.size();
  const std::size_t end = code.find(after, begin);
  return end == std::string::npos ? "" : code.substr(begin, end - begin);
}

}  // namespace mechgraph
