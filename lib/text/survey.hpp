#pragma once

#include <array>

#include "parallel/communicator.hpp"

namespace mechgraph {

/// Some bytes of a corpus's file, by its number.
struct Extent {
  Index file;
  Range bytes;
};

/// A document without its text.
struct DocumentRecord {
  Extent extent;
  Index text_bytes;
  /// Half of its SHA-256, and its std::hash, which is cheap enough to check at each reading.
  std::array<char, 32> digest;
  std::size_t hash;
};

/// Collective. The ranks read and check the files together, about `block_bytes` each at a time. On all, `visit` gets
/// every document in order until it returns false. Bad text beyond that point is not refused.
void survey_documents(const Communicator& comm, const std::vector<Path>& files, const std::string& text_field,
                      const std::function<bool(const DocumentRecord&)>& visit, Index block_bytes = Index{1} << 22);

}  // namespace mechgraph
