#pragma once

#include <array>

#include "job/ranks/communicator.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {

/// A range of positions in the corpus's file number `file`.
struct Extent {
  Index file;
  Range positions;
};

/// Keeps the file of the last reading open, so that a packed one is unpacked once.
class LastFile {
 public:
  /// The extent's file, positioned at the extent's start.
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
  /// The size of the text, or four bytes for each id.
  Index bytes;
  /// Half of the document's SHA-256, and its `quick_hash`.
  std::array<char, 32> digest;
  std::size_t hash;
  /// A hash of each label's value; 0 where the document has none.
  std::array<std::uint32_t, max_label_fields> label_hashes;
  /// As `label_hashes`, without regard to letter case.
  std::array<std::uint32_t, max_label_fields> caseless_label_hashes;
  DialogueFields unread_fields;
};

/// Its text, or the bytes of its ids.
std::string_view content_of(const CorpusDocument& document);
/// Cheap enough to check at each reading.
std::size_t quick_hash(const CorpusDocument& document);

/// One reading of files, in which the ranks check them together.
struct Survey {
  /// Called on the rank that read the document, to complete its record.
  std::function<void(const CorpusDocument&, DocumentRecord&)> examine = [](const CorpusDocument& /*document*/,
                                                                           DocumentRecord& /*record*/) {};
  /// Called on all ranks, for every record in order until it returns false. Bad text beyond that point is not refused.
  std::function<bool(const DocumentRecord&)> visit;

  /// About how many bytes of the files each rank takes at a time.
  Index block_bytes = Index{1} << 22;
  /// In a file that cannot be divided, a rank reads at most this far ahead of the visitor.
  Index ahead_bytes = Index{1} << 32;
  Index ahead_records = Index{1} << 20;

  /// Collective. Surveys the files from number `first` on. Returns false if the visitor ended the survey.
  bool run(const Communicator& comm, const std::vector<Path>& files, Index first, const DocumentOptions& options) const;
};

}  // namespace mechgraph
