#include "base/lines.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace mechgraph {

std::string Line::where() const {
  return fmt::format("{}, line {}", file->string(), number);
}

void read_lines(const Path& file, Range bytes, Index max_line_bytes, const std::function<bool(const Line&)>& visit) {
  constexpr int end_of_file = std::char_traits<char>::eof();
  std::ifstream stream = open_file(file);
  std::streambuf& input = *stream.seekg(bytes.begin).rdbuf();
  Line line{&file, 0, {bytes.begin, bytes.begin}, {}};
  std::string text;
  while (line.bytes.end < bytes.end && input.sgetc() != end_of_file) {
    ++line.number;
    text.clear();
    int c = input.sbumpc();
    for (; c != end_of_file && c != '\n' && c != '\r'; c = input.sbumpc()) {
      if (std::ssize(text) == max_line_bytes) bad_input("{}: a line may have {} bytes", line.where(), max_line_bytes);
      text += static_cast<char>(c);
    }
    Index ending = c == end_of_file ? 0 : 1;
    if (c == '\r' && input.sgetc() == '\n') {
      input.sbumpc();
      ++ending;
    }
    line.bytes = {line.bytes.end, line.bytes.end + std::ssize(text) + ending};
    require_utf8(text, file, line.number);
    // Files joined with cat keep a mark at each seam.
    line.text = trim(without_byte_order_mark(text));
    if (!line.text.empty() && !visit(line)) return;
  }
}

std::string with_unix_line_ends(std::string_view text) {
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace mechgraph
