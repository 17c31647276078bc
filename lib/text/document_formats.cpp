#include "text/document_formats.hpp"

#include <algorithm>
#include <cstring>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/lines.hpp"
#include "base/npy.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;
constexpr Index piece_ids = 1 << 16;

/// A long text is cut after a line if one ends soon, else before a space, else between two characters.
bool is_place_to_cut(const std::string& text, int next) {
  if (text.size() < piece_bytes) return false;
  return text.back() == '\n' || (text.size() >= piece_bytes * 3 / 2 && next == ' ') ||
         (text.size() >= 2 * piece_bytes && (next & 0xC0) != 0x80) || text.size() > 2 * piece_bytes + 3;
}

Index integer_at(const char* bytes, const NpyHeader& header) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, header.element_bytes);
  const Index unused = header.kind == 'i' ? 64 - 8 * header.element_bytes : 0;
  return static_cast<Index>(bits << unused) >> unused;
}

}  // namespace

DocumentFormat text_format(InputStream& input) {
  return {[&input, line = Index{1}]() mutable -> std::optional<Document> {
    if (input.peek().empty()) return std::nullopt;
    std::string text;
    for (int next = input.sgetc(); next != EOF && !is_place_to_cut(text, next); next = input.sgetc()) {
      text += static_cast<char>(next_with_unix_line_ends(input));
    }
    require_utf8(text, input.path(), line);
    line += std::ranges::count(text, '\n');
    return Document{std::move(text)};
  }};
}

DocumentFormat table_format(InputStream& input, const DocumentOptions& options) {
  if (input.peek().empty()) return text_format(input);
  const auto is_text = [&](const std::string& cell) {
    return lower_case(trim(cell)) == lower_case(options.text_field);
  };
  const std::optional<CsvHeader> header =
      CsvHeader::find(input.peek(), [&](const CsvRow& row) { return std::ranges::any_of(row.cells, is_text); });
  if (!header) {
    const std::string_view start = input.peek().substr(0, 200);
    bad_input("{} has no column \"{}\": it starts with `{}`. Name the text's column with --corpus.text-field",
              input.path().string(), options.text_field,
              escape_invalid_bytes(start.substr(0, start.find_first_of("\r\n"))));
  }
  const std::vector<std::string>& names = header->row.cells;
  if (std::ranges::count_if(names, is_text) > 1) {
    bad_input("{} has two columns named \"{}\". Rename one", input.path().string(), options.text_field);
  }
  const std::size_t column = std::ranges::find_if(names, is_text) - names.begin();
  // A header such as "id, text" shows that a space belongs to the separator.
  const bool is_spaced = column > 0 && names[column].starts_with(' ');
  return {
      [&input, column, is_spaced, header = *header, reader = header->open(input)]() mutable -> std::optional<Document> {
        std::optional<CsvRow> row = reader.next();
        if (!row || !header.is_data(*row, input.path().string())) return std::nullopt;
        row->cells.resize(column + 1);
        if (is_spaced && row->cells[column].starts_with(' ')) row->cells[column].erase(0, 1);
        require_utf8(row->cells[column], input.path(), row->line);
        return Document{std::move(row->cells[column])};
      }};
}

DocumentFormat npy_format(InputStream& input, const DocumentOptions& options) {
  const std::string name = input.path().string();
  const NpyHeader header(input.peek(), name);
  const bool has_rows = header.shape.size() == 2;
  if (header.kind == 'f' || (!has_rows && header.shape.size() != 1) || header.is_fortran_order) {
    bad_input("{} must hold token ids: integers in one or two dimensions, in C order", name);
  }
  const Index row_bytes = (has_rows ? header.shape[1] : piece_ids) * header.element_bytes;
  if (row_bytes > max_record_bytes) bad_input("{}: a row may have {} bytes", name, with_commas(max_record_bytes));
  input.skip(header.size);
  return {[&input, name, header, options, row_bytes]() -> std::optional<Document> {
    const Index left = header.size + header.elements * header.element_bytes - input.position();
    const std::string bytes = input.read(std::min(row_bytes, left));
    if (std::ssize(bytes) < std::min(row_bytes, left)) bad_input("{} is truncated", name);
    if (left == 0 && !input.peek().empty()) bad_input("{} goes on after its array", name);
    if (left == 0) return std::nullopt;
    Document document;
    for (std::size_t at = 0; at < bytes.size(); at += header.element_bytes) {
      document.ids.push_back(checked_id(integer_at(&bytes[at], header), options, name));
    }
    return document;
  }};
}

}  // namespace mechgraph
