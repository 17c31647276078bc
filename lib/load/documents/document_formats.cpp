#include "load/documents/document_formats.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/csv.hpp"
#include "io/lines.hpp"
#include "io/utf8.hpp"
#include "load/documents/record.hpp"
#include "load/documents/treebank.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;

/// A long text is cut after a line if one ends soon, else before a space, else between two characters.
bool is_place_to_cut(const std::string& text, int next) {
  if (text.size() < piece_bytes) return false;
  return text.back() == '\n' || (text.size() >= piece_bytes * 3 / 2 && next == ' ') ||
         (text.size() >= 2 * piece_bytes && (next & 0xC0) != 0x80) || text.size() > 2 * piece_bytes + 3;
}

/// The cells by their column's name.
Json record_of(const std::vector<std::string>& names, std::vector<std::string> cells) {
  Json record = Json::object();
  cells.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    // A header such as "id, text" shows that a space belongs to the separator.
    if (i > 0 && names[i].starts_with(' ') && cells[i].starts_with(' ')) cells[i].erase(0, 1);
    record[names[i]] = std::move(cells[i]);
  }
  return record;
}

}  // namespace

DocumentFormat text_format(InputStream& input) {
  return {[&input, line = Index{1}]() mutable -> std::optional<CorpusDocument> {
    if (input.peek().empty()) return std::nullopt;
    std::string text;
    for (int next = input.sgetc(); next != EOF && !is_place_to_cut(text, next); next = input.sgetc()) {
      text += static_cast<char>(next_with_unix_line_ends(input));
    }
    require_utf8(text, input.path(), line);
    line += std::ranges::count(text, '\n');
    return CorpusDocument{std::move(text)};
  }};
}

DocumentFormat treebank_format(InputStream& input) {
  return {[reader = TreebankReader(input, "upos")]() mutable -> std::optional<CorpusDocument> {
    const std::vector<LabelledWord> words = reader.next();
    return words.empty() ? std::nullopt : std::optional(CorpusDocument{text_of(words)});
  }};
}

DocumentFormat table_format(InputStream& input, const DocumentOptions& options) {
  if (input.peek().empty()) return text_format(input);
  const std::string name = input.path();
  const auto field_in = [&](const CsvRow& row) { return find_layout(record_of(row.cells, {}), options); };
  const std::optional<CsvHeader> header =
      CsvHeader::find(input.peek(), [&](const CsvRow& row) { return field_in(row).has_value(); });
  if (!header) {
    const std::string_view start = input.peek().substr(0, 200);
    bad_input(
        "{} has no column \"{}\": it starts with `{}`. Name the text's column with --corpus.text-field, or join "
        "several, as in title+body",
        name, options.text_field == automatic_field ? "text" : options.text_field,
        escape_invalid_bytes(start.substr(0, start.find_first_of("\r\n"))));
  }
  RecordLayout layout = require_layout(record_of(header->row.cells, {}), options, name);
  layout.has_only_strings = true;
  for (const FieldPath& field : layout.parts) {
    const auto is_that_column = [&](const std::string& cell) {
      return lower_case(trim(cell)) == lower_case(trim(field.front()));
    };
    if (std::ranges::count_if(header->row.cells, is_that_column) > 1)
      bad_input("{} has two columns named \"{}\". Rename one", name, trim(field.front()));
  }
  return {[&input, &options, name, layout, fields = layout.fields(), header = *header,
           reader = header->open(input)]() mutable -> std::optional<CorpusDocument> {
    std::optional<CsvRow> row = reader.next();
    if (!row || !header.is_data(*row, name)) return std::nullopt;
    Json record = record_of(header.row.cells, std::move(row->cells));
    for (const FieldPath& field : fields)
      require_utf8(record[field.front()].get_ref<const std::string&>(), input.path(), row->line);
    return document_in(record, layout, options, fmt::format("{}, line {}", name, row->line));
  }};
}

}  // namespace mechgraph
