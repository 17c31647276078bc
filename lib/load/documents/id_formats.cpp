#include <cstring>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/lines.hpp"
#include "io/npy.hpp"
#include "load/documents/document_formats.hpp"

namespace mechgraph {
namespace {

constexpr Index piece_ids = 1 << 16;

std::vector<Index> integers_in(std::string_view bytes, Index width, bool is_signed) {
  const Index unused = is_signed ? 64 - 8 * width : 0;
  std::vector<Index> integers(bytes.size() / width);
  for (std::size_t i = 0; i < integers.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[i * width], width);
    integers[i] = static_cast<Index>(bits << unused) >> unused;
  }
  return integers;
}

CorpusDocument document_of_ids(const std::vector<Index>& integers, CorpusDocument::Kind kind,
                               const DocumentOptions& options, std::string_view where) {
  std::vector<TokenId> ids;
  ids.reserve(integers.size());
  for (const Index id : integers) ids.push_back(checked_id(id, options.vocabulary, where));
  return kind == CorpusDocument::Kind::row ? row_of(ids, options) : CorpusDocument{.ids = std::move(ids), .kind = kind};
}

/// Whether the integers are wider ids read in halves. Then every second one is an upper half, which is 0 or tiny.
bool are_halves(const std::vector<Index>& integers) {
  for (std::size_t i = 1; i < integers.size(); i += 2) {
    if (integers[i] > 3) return false;
  }
  return integers.size() >= 32;
}

}  // namespace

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
  return {[&input, &options, name, header, has_rows, row_bytes]() -> std::optional<CorpusDocument> {
    const Index left = header.size + header.elements * header.element_bytes - input.position();
    const std::string bytes = input.read(std::min(row_bytes, left));
    if (std::ssize(bytes) < std::min(row_bytes, left)) bad_input("{} is truncated", name);
    if (left == 0 && !input.peek().empty()) bad_input("{} goes on after its array", name);
    if (left == 0) return std::nullopt;
    return document_of_ids(integers_in(bytes, header.element_bytes, header.kind == 'i'),
                           has_rows ? CorpusDocument::Kind::row : CorpusDocument::Kind::stream, options, name);
  }};
}

DocumentFormat raw_ids_format(InputStream& input, const DocumentOptions& options) {
  const std::string& type = options.token_type;
  const std::string name = fmt::format("{}, read as {}", input.path().string(), type);
  const Index width = parse_integer(type.substr(type.size() - 2)).value_or(64) / 8;
  const bool is_signed = type.starts_with('i');
  if (are_halves(integers_in(input.peek(), width, is_signed))) {
    bad_input("{}: every second id is about 0, so its type is most likely wider. Correct --corpus.token-type", name);
  }
  return {[&input, &options, name, width, is_signed]() -> std::optional<CorpusDocument> {
    const std::string bytes = input.read(piece_ids * width);
    if (bytes.empty()) return std::nullopt;
    if (bytes.size() % width != 0)
      bad_input("{}: it ends within an id. It is truncated, or --corpus.token-type is wrong", name);
    return document_of_ids(integers_in(bytes, width, is_signed), CorpusDocument::Kind::stream, options, name);
  }};
}

DocumentFormat id_lines_format(InputStream& input, const DocumentOptions& options) {
  return {[&options, lines = LineReader(input, max_record_bytes)]() mutable -> std::optional<CorpusDocument> {
            const std::optional<Line> line = lines.next();
            if (!line || line->text.empty()) return std::nullopt;
            const std::optional<std::vector<Index>> ids = parse_ids(line->text);
            if (!ids)
              bad_input("{} is not a list of token ids. Leave out --corpus.token-type, or this file", line->where());
            return document_of_ids(*ids, CorpusDocument::Kind::row, options, line->where());
          },
          true};
}

}  // namespace mechgraph
