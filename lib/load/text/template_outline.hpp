#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace mechgraph {

/// What a Jinja template is made of, without its comments and layout. It is not run.
struct TemplateOutline {
  explicit TemplateOutline(std::string_view jinja);

  /// All tags in one spelling: no spaces, a['b'] as a.b, strings unescaped between backticks, and `a`+`b` as `ab`.
  std::string code;
  /// Names of variables, attributes, filters and statements.
  std::set<std::string> words;
  /// Those strings, but for the messages of errors.
  std::vector<std::string> strings;
  /// What the template prints from outside its tags.
  std::string loose_text;

  bool has(std::string_view piece) const { return code.find(piece) != std::string::npos; }
  /// What lies between the first `before` and the next `after`; empty if there is no such place.
  std::string between(std::string_view before, std::string_view after) const;

 private:
  void add_tag(std::string_view tag);
  void add_string(std::string text);
};

}  // namespace mechgraph
