#pragma once

#include <cstdint>
#include <vector>

#include "engine/codes/codes.hpp"
#include "load/text/markers.hpp"

namespace mechgraph {

/// Consecutive positions of the corpus. It may start and end inside a document.
struct Slice {
  Index first_position = 0;
  std::vector<TokenId> tokens;
  /// The positions, in the whole corpus, at which a document starts.
  std::vector<Index> document_starts;
  /// A row per token, or no rows when only the tokens were read.
  SparseCodes codes;
  /// For each token a hash of the tokens around it, if that was asked for.
  std::vector<std::uint64_t> window_hashes;
  /// The positions, in the whole corpus, of the tokens of high norm. Only for writing, and no part of the checksum.
  std::vector<Index> high_norm_positions;

  /// Appends documents that the model saw whole. A start or end marker within one starts a new document here, so that
  /// no window crosses it.
  void add_documents(const Ragged<TokenId>& documents, const Markers& markers = {});

  /// A sum of hashes, each of one item and its position. The checksums of slices therefore add up to that of the
  /// whole, wherever it was cut.
  std::uint64_t checksum() const;
};

}  // namespace mechgraph
