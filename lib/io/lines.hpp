#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/input_stream.hpp"

namespace mechgraph {

struct Line {
  const Path* file;
  Index number;           ///< from 1, where the reading began
  std::string_view text;  ///< valid UTF-8, trimmed, without a byte order mark

  /// "corpus.jsonl, line 3"
  std::string where() const;
};

/// A line ends in \n, \r\n or \r. Memory is bounded by `max_line_bytes`; a longer line is refused.
class LineReader {
 public:
  LineReader(InputStream& input, Index max_line_bytes) : input_(&input), max_line_bytes_(max_line_bytes) {}

  /// Valid until the next call.
  std::optional<Line> next();

 private:
  InputStream* input_;
  Index max_line_bytes_;
  Index number_ = 0;
  std::string text_;
};

/// Visits the lines that are not blank.
void read_lines(const Path& file, Index max_line_bytes, const std::function<void(const Line&)>& visit);

/// The next byte, with \n for any line end; EOF at the end.
inline int next_with_unix_line_ends(std::streambuf& input) {
  const int c = input.sbumpc();
  if (c == '\r' && input.sgetc() == '\n') input.sbumpc();
  return c == '\r' ? '\n' : c;
}

}  // namespace mechgraph
