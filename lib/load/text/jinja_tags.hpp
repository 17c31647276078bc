#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mechgraph {

/// One tag of a Jinja template, or the text that the template prints between two tags.
struct JinjaTag {
  enum class Kind { statement, print, text };

  Kind kind;
  /// Words, signs, and strings unescaped between backticks. a['b'] is a.b. A text has one part: itself.
  std::vector<std::string> parts;
};

/// In order and without comments, with trim_blocks and lstrip_blocks on, as in transformers.
std::vector<JinjaTag> read_jinja(std::string_view jinja);

}  // namespace mechgraph
