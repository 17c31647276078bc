#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/input_stream.hpp"

namespace mechgraph {

/// The most bytes that a line or an item of JSON, or a row of a table, may have.
inline constexpr Index max_record_bytes = Index{1} << 28;
inline constexpr Range whole_file{0, std::numeric_limits<Index>::max()};

/// Text, or token ids.
struct Document {
  std::string text;
  std::vector<TokenId> ids;

  bool is_empty() const;
};

struct DocumentOptions {
  std::string text_field = "text";
  /// Ids must be below this.
  Index vocabulary = 0;
};

/// How one format cuts its stream into documents.
struct DocumentFormat {
  /// Reads one record. It has no document if it is only a blank line or the like.
  std::function<std::optional<Document>()> read;
  /// Whether a reading can start at any line.
  bool is_by_line = false;
};

/// A file of a corpus, in any format of docs/corpora.md. It is streamed.
class DocumentFile {
 public:
  DocumentFile(const Path& path, const DocumentOptions& options);

  /// Then it has no documents.
  bool is_binary() const { return !format_.read; }
  bool is_compressed() const { return input_.is_compressed(); }
  /// Whether ranks can each read a part of it, cut at any line.
  bool is_divisible() const { return format_.is_by_line && !is_compressed(); }

  /// Between two records, in unpacked bytes.
  Index position() const { return input_.position(); }
  /// To such a position, or in a divisible file to the first line that starts there or later. After this, line numbers
  /// in errors are not the file's.
  void seek(Index position);
  /// The next document whose record starts before `end`. It may be empty.
  std::optional<Document> next(Index end = whole_file.end);

 private:
  InputStream input_;
  DocumentFormat format_;
  Index first_record_;
};

}  // namespace mechgraph
