#include "io/lines.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {

std::string Line::where() const {
  return fmt::format("{}, line {}", file->string(), number);
}

std::optional<Line> LineReader::next() {
  if (input_->peek().empty()) return std::nullopt;
  Line line{&input_->path(), ++number_, {}};
  text_.clear();
  for (std::string_view ahead = input_->peek(); !ahead.empty(); ahead = input_->peek()) {
    const std::string_view piece(ahead.begin(),
                                 std::ranges::find_if(ahead, [](char c) { return c == '\n' || c == '\r'; }));
    text_ += piece;
    input_->skip(piece.size());
    if (std::ssize(text_) > max_line_bytes_) {
      bad_input("{}: a line may have {} bytes", line.where(), with_commas(max_line_bytes_));
    }
    if (piece.size() < ahead.size()) break;
  }
  next_with_unix_line_ends(*input_);
  require_utf8(text_, input_->path(), number_);
  // Files joined with cat keep a byte order mark at each seam.
  line.text = trim(without_byte_order_mark(text_));
  return line;
}

void read_lines(const Path& file, Index max_line_bytes, const std::function<void(const Line&)>& visit) {
  InputStream input(file);
  LineReader lines(input, max_line_bytes);
  while (const std::optional<Line> line = lines.next()) {
    if (!line->text.empty()) visit(*line);
  }
}

}  // namespace mechgraph
