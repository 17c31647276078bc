#include "text/document_file.hpp"

#include "base/error.hpp"
#include "base/npy.hpp"
#include "base/strings.hpp"
#include "text/document_formats.hpp"

namespace mechgraph {
namespace {

/// In lower case, and without that of its compression.
std::string extension_of(const Path& path) {
  const Path name = lower_case(path.filename().string());
  const Path last = name.extension();
  return last == ".gz" || last == ".gzip" || last == ".zst" || last == ".zstd" ? name.stem().extension() : last;
}

DocumentFormat format_of(InputStream& input, const DocumentOptions& options) {
  const std::string name = input.path().string();
  const std::string extension = extension_of(input.path());
  const std::string_view start = input.peek();
  if (start.starts_with(npy_magic)) return npy_format(input, options);
  if (extension == ".parquet" || extension == ".arrow" || extension == ".feather") {
    bad_input(
        "{} is Parquet or Arrow, which mechgraph does not read. Convert it in Python: datasets.load_dataset('{}', "
        "data_files='FILE', split='train').to_json('corpus.jsonl')",
        name, extension == ".parquet" ? "parquet" : "arrow");
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) bad_input("{} is UTF-16. Save it as UTF-8", name);
  const bool is_binary = start.find('\0') != std::string_view::npos || start.starts_with("%PDF-");
  if (start.starts_with("\xEF\xBB\xBF")) input.skip(3);
  // A file that is named as data is not passed over.
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return json_format(input, options);
  if (extension == ".csv" || extension == ".tsv") return table_format(input, options);
  return is_binary ? DocumentFormat{} : text_format(input);
}

}  // namespace

bool Document::is_empty() const {
  return ids.empty() && trim(text).empty();
}

TokenId checked_id(Index id, const DocumentOptions& options, std::string_view where) {
  if (id < 0 || id >= options.vocabulary) {
    bad_input("{}: there is a token id {}, but the model's are from 0 to {}. Was another tokenizer used?", where, id,
              options.vocabulary - 1);
  }
  return static_cast<TokenId>(id);
}

DocumentFile::DocumentFile(const Path& path, const DocumentOptions& options)
    : input_(path), format_(format_of(input_, options)), first_record_(input_.position()) {}

void DocumentFile::seek(Index position) {
  if (position <= first_record_ || !is_divisible()) {
    input_.seek(std::max(position, first_record_));
    return;
  }
  input_.seek(position - 1);
  for (int c = 0; c != '\n' && c != '\r' && c != EOF;) c = input_.sbumpc();
}

std::optional<Document> DocumentFile::next(Index end) {
  while (!is_binary() && position() < end) {
    const bool is_at_end = input_.peek().empty();
    // A format may find that the file ends too soon.
    if (std::optional<Document> document = format_.read(); document || is_at_end) return document;
  }
  return std::nullopt;
}

}  // namespace mechgraph
