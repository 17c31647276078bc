#pragma once

#include "base/json.hpp"
#include "io/input_stream.hpp"

namespace mechgraph {

/// Also takes what Python writes: NaN and Infinity become null, and half of a surrogate pair becomes U+FFFD. `where`
/// names the text in errors, such as "corpus.jsonl, line 3".
Json parse_json(std::string_view text, std::string_view where);
Json read_json(const Path& path);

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
