#pragma once

#include <array>

#include "job/ranks/communicator.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {

/// Some positions of a corpus's file, by its number.
struct Extent {
  Index file;
  Range positions;
};

/// Keeps the file of the last reading open, so that a packed one is unpacked once.
class LastFile {
 public:
  /// At the extent's start.
  DocumentFile& open(const std::vector<Path>& files, const Extent& extent, const DocumentOptions& options);

 private:
  Index number_ = -1;
  std::unique_ptr<DocumentFile> file_;
};

/// A document without its content, or something that is passed over.
struct DocumentRecord {
  enum class Kind { document, empty, bad_chat, binary_file, file_of_numbers, unreadable };

  Kind kind;
  Extent extent;
  bool is_packed;
  bool was_mended;
  bool is_from_field;
  /// These two are left to `Survey::examine`.
  bool has_markers;
  Index tokens;
  CorpusDocument::Kind form;
  Index padding;
  /// Of the text, or four for each id.
  Index bytes;
  /// Half of its SHA-256, and `quick_hash`.
  std::array<char, 32> digest;
  std::size_t hash;
  /// Of each label's value; 0 where it has none.
  std::array<std::uint32_t, max_label_fields> label_hashes;
  /// The same without regard to letter case.
  std::array<std::uint32_t, max_label_fields> caseless_label_hashes;
  DialogueFields unread_fields;
};

/// Its text, or the bytes of its ids.
std::string_view content_of(const CorpusDocument& document);
/// Cheap enough to check at each reading.
std::size_t quick_hash(const CorpusDocument& document);

/// One reading of files, in which the ranks check them together.
struct Survey {
  /// On the rank that read the document.
  std::function<void(const CorpusDocument&, DocumentRecord&)> examine = [](const CorpusDocument& /*document*/,
                                                                           DocumentRecord& /*record*/) {};
  /// On all ranks, for every record in order until it returns false. Bad text beyond that point is not refused.
  std::function<bool(const DocumentRecord&)> visit;

  /// The ranks take about these many bytes of the files each at a time.
  Index block_bytes = Index{1} << 22;
  /// Of a file that cannot be divided, a rank reads at most this far ahead of the visitor.
  Index ahead_bytes = Index{1} << 32;
  Index ahead_records = Index{1} << 20;

  /// Collective. Of the files from number `first` on. Returns false if the visitor ended it.
  bool run(const Communicator& comm, const std::vector<Path>& files, Index first, const DocumentOptions& options) const;
};

}  // namespace mechgraph
