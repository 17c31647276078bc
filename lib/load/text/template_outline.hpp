#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace mechgraph {

/// What a Jinja template is made of, as far as a chat of plain texts reaches it. It is not run.
struct TemplateOutline {
  explicit TemplateOutline(std::string_view jinja);

  /// The tags in one spelling, each ended by a semicolon: no spaces, a['b'] as a.b, strings unescaped between
  /// backticks, prints that follow one another as one sum, and `a`+`b` as `ab`.
  std::string code;
  /// Names of variables, attributes, filters and statements.
  std::set<std::string> words;
  /// The template's strings, but for the messages of errors.
  std::vector<std::string> strings;
  /// What the template prints from outside its tags.
  std::string loose_text;

  bool has(std::string_view piece) const { return code.find(piece) != std::string::npos; }
  /// What lies between the first `before` and the next `after`; empty if there is no such place.
  std::string between(std::string_view before, std::string_view after) const;

 private:
  void add_part(const std::string& part);
};

}  // namespace mechgraph
