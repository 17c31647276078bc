#pragma once

#include "base/input_stream.hpp"
#include "base/json.hpp"

namespace mechgraph {

/// A value, and the text that it was parsed from.
struct ParsedJson {
  Json value;
  std::string text;
};

/// As `parse_json`, for the one value that comes next in a stream.
ParsedJson parse_next_json(InputStream& input, Index max_bytes, std::string_view where);

/// Whether `parse_json`, which accepts this text, has to mend half of a surrogate pair in it.
bool has_lone_surrogate(std::string_view text);

}  // namespace mechgraph
