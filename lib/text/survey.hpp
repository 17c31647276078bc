#pragma once

#include <array>

#include "parallel/communicator.hpp"
#include "text/document_file.hpp"

namespace mechgraph {

/// Some bytes of a corpus's file, by its number.
struct Extent {
  Index file;
  Range bytes;
};

/// A document without its content, or something that is passed over.
struct DocumentRecord {
  enum class Kind { document, empty, binary_file, unreadable };

  Kind kind;
  Extent extent;
  bool is_compressed;
  /// Of the text, or four for each id.
  Index bytes;
  /// Half of its SHA-256, and `quick_hash`.
  std::array<char, 32> digest;
  std::size_t hash;
};

/// Cheap enough to check at each reading.
std::size_t quick_hash(const Document& document);

struct SurveyLimits {
  /// The ranks take so much of the files each at a time.
  Index block_bytes = Index{1} << 22;
  /// Of a file that cannot be divided, a rank reads only so much ahead of the visitor.
  Index ahead_bytes = Index{1} << 32;
  Index ahead_records = Index{1} << 20;
};

/// Collective. The ranks read and check the files together. On all, `visit` gets every record in order until it returns
/// false. Bad text beyond that point is not refused.
void survey_documents(const Communicator& comm, const std::vector<Path>& files, const DocumentOptions& options,
                      const std::function<bool(const DocumentRecord&)>& visit, const SurveyLimits& limits = {});

}  // namespace mechgraph
