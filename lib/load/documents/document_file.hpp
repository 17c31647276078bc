#pragma once

#include <limits>
#include <memory>

#include "load/documents/document.hpp"

// A file is binary if it has a NUL in its first 64 KiB, or is a PDF. Half of a surrogate pair in JSON becomes U+FFFD.
// The same documents give the same results in any format, except that plain text is cut at 1 MiB.

namespace mechgraph {

inline constexpr Range whole_file{0, std::numeric_limits<Index>::max()};

/// Positions that a rank can read without reading what lies before them.
struct FilePart {
  Range positions;
  Index bytes;
};

/// A file of a corpus, in any format of docs/inputs.md. It is streamed.
class DocumentFile {
 public:
  enum class Content { documents, binary, numbers };

  /// The options must outlive the file.
  static std::unique_ptr<DocumentFile> open(const Path& path, const DocumentOptions& options);
  virtual ~DocumentFile() = default;

  /// A binary file, and one of bare numbers, has no documents.
  virtual Content content() const { return Content::documents; }
  /// Whether the file is compressed so that a step back means unpacking much of it again.
  virtual bool is_packed() const = 0;
  /// The whole file, in parts of about `bytes` as far as its format allows. The last is open-ended.
  virtual std::vector<FilePart> parts(Index bytes) const = 0;

  /// A number that rises from record to record.
  virtual Index position() const = 0;
  /// Goes to a value of `position`, or to the start of a part. After this, line numbers in errors are not the file's.
  virtual void seek(Index position) = 0;
  /// The next document whose record starts before `end`. It may be empty.
  virtual std::optional<CorpusDocument> next(Index end) = 0;
};

/// The file's extension in lower case, without the extension of its compression.
std::string format_extension(const Path& path);
/// Whether the file's name says that it holds records or ids, and not plain text.
bool is_data_file(const Path& path);

}  // namespace mechgraph
