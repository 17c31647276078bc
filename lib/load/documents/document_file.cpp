#include "load/documents/document_file.hpp"

#include <set>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/npy.hpp"
#include "load/documents/columnar_file.hpp"
#include "load/documents/document_formats.hpp"
#include "load/documents/treebank.hpp"

namespace mechgraph {
namespace {

const std::set<std::string> json_extensions{".jsonl", ".ndjson", ".json"};
const std::set<std::string> table_extensions{".csv", ".tsv"};
const std::set<std::string> arrow_extensions{".arrow", ".arrows", ".feather", ".ipc"};
const std::set<std::string> id_extensions{".bin", ".tokens", ".ids"};

bool looks_binary(std::string_view start) {
  return start.find('\0') != std::string_view::npos || start.starts_with("%PDF-");
}

/// A text that only happens to be a number or two is still a text.
bool is_bare_numbers(std::string_view start) {
  const std::optional<std::vector<Index>> numbers = parse_ids(start);
  return numbers && numbers->size() >= 16;
}

/// A file that is read from its start to its end, or in lines. Its positions are unpacked bytes.
class StreamedFile : public DocumentFile {
 public:
  StreamedFile(std::unique_ptr<InputStream> input, const DocumentOptions& options)
      : input_(std::move(input)), format_(choose_format(options)), first_record_(input_->position()) {}

  Content content() const override { return content_; }
  bool is_packed() const override { return input_->is_compressed(); }
  Index position() const override { return input_->position(); }

  std::vector<FilePart> parts(Index bytes) const override {
    const auto size = static_cast<Index>(std::filesystem::file_size(input_->path()));
    std::vector<FilePart> all;
    Index begin = 0;
    for (; is_divisible() && begin + bytes < size; begin += bytes) all.push_back({{begin, begin + bytes}, bytes});
    all.push_back({{begin, whole_file.end}, size - begin});
    return all;
  }

  void seek(Index position) override {
    if (position <= first_record_ || !is_divisible()) {
      input_->seek(std::max(position, first_record_));
      return;
    }
    input_->seek(position - 1);
    for (int c = 0; c != '\n' && c != '\r' && c != EOF;) c = input_->sbumpc();
  }

  std::optional<CorpusDocument> next(Index end) override {
    while (format_.read && position() < end) {
      const bool is_at_end = input_->peek().empty();
      // A format may find that the file ends too soon.
      if (std::optional<CorpusDocument> document = format_.read(); document || is_at_end) return document;
    }
    return std::nullopt;
  }

 private:
  bool is_divisible() const { return format_.is_by_line && !is_packed(); }

  DocumentFormat choose_format(const DocumentOptions& options) {
    InputStream& input = *input_;
    const std::string extension = format_extension(input.path());
    const std::string_view start = input.peek();
    const bool is_raw = id_extensions.contains(extension) || (extension.empty() && looks_binary(start));
    if (start.starts_with(npy_magic)) return npy_format(input, options);
    if (is_raw && !options.token_type.empty() && options.token_type != "text") return raw_ids_format(input, options);
    if (extension != ".bin" && (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))) {
      bad_input("{} is UTF-16. Save it as UTF-8", input.path().string());
    }
    if (start.starts_with("\xEF\xBB\xBF")) input.skip(3);
    if (is_treebank(input.path(), start)) return treebank_format(input);
    // A file that is named as data is not passed over.
    if (json_extensions.contains(extension)) return json_format(input, options);
    if (table_extensions.contains(extension)) return table_format(input, options);
    if (extension == ".bin" || looks_binary(start)) {
      content_ = Content::binary;
      return {};
    }
    if (starts_with_json_record(input.peek(), options)) return json_format(input, options);
    if (options.token_type == "text") return id_lines_format(input, options);
    if (!is_bare_numbers(input.peek())) return text_format(input);
    content_ = Content::numbers;
    return {};
  }

  std::unique_ptr<InputStream> input_;
  Content content_ = Content::documents;
  DocumentFormat format_;
  Index first_record_;
};

}  // namespace

std::string format_extension(const Path& path) {
  const Path name = lower_case(path.filename().string());
  const Path last = name.extension();
  return last == ".gz" || last == ".gzip" || last == ".zst" || last == ".zstd" ? name.stem().extension() : last;
}

bool is_data_file(const Path& path) {
  const std::string extension = format_extension(path);
  return extension == ".parquet" || extension == ".npy" || json_extensions.contains(extension) ||
         table_extensions.contains(extension) || arrow_extensions.contains(extension) ||
         id_extensions.contains(extension);
}

std::unique_ptr<DocumentFile> DocumentFile::open(const Path& path, const DocumentOptions& options) {
  auto input = std::make_unique<InputStream>(path);
  const std::string_view start = input->peek();
  if (start.starts_with("version https://git-lfs.")) {
    bad_input("{} is a pointer of Git LFS, not the data. Run `git lfs pull` in its repository", path.string());
  }
  const std::string extension = format_extension(path);
  const bool is_parquet = extension == ".parquet" || (start.starts_with("PAR1") && looks_binary(start));
  const bool is_arrow_file = start.starts_with(std::string_view("ARROW1\0", 7));
  if (!is_parquet && !is_arrow_file && !arrow_extensions.contains(extension))
    return std::make_unique<StreamedFile>(std::move(input), options);
  if (input->is_compressed()) bad_input("{} is Parquet or Arrow within gzip or zstd. Unpack it first", path.string());
  const ColumnarFormat arrow_format = is_arrow_file ? ColumnarFormat::arrow_file : ColumnarFormat::arrow_stream;
  return open_columnar(path, is_parquet && !is_arrow_file ? ColumnarFormat::parquet : arrow_format, options);
}

}  // namespace mechgraph
