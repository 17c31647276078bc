#pragma once

#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace mechgraph {

struct Line {
  const Path* file;
  Index number;           ///< from 1, at the start of the range that is read
  Range bytes;            ///< within the file, with the line end
  std::string_view text;  ///< valid UTF-8, trimmed, without a byte order mark

  /// "corpus.jsonl, line 3"
  std::string where() const;
};

inline constexpr Range whole_file{0, std::numeric_limits<Index>::max()};

/// Visits the lines that are not blank in those bytes of a file, until `visit` returns false. A line ends in \n, \r\n
/// or \r. Memory is bounded by `max_line_bytes`; a longer line is refused.
void read_lines(const Path& file, Range bytes, Index max_line_bytes, const std::function<bool(const Line&)>& visit);

std::string with_unix_line_ends(std::string_view text);

}  // namespace mechgraph
