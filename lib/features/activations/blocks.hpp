#pragma once

#include <cstdint>
#include <vector>

#include "features/activations/activations.hpp"

namespace mechgraph {

/// The unit by which a corpus is split into parts that share no text: a document, or a piece of a long one.
struct TextBlock {
  Range positions;
  /// A hash of the block's tokens. Copies of a document have the same hashes, and so fall into the same part.
  std::uint64_t hash = 0;
};

/// Collective: a pass over the tokens. The blocks of the whole corpus by position, on every rank. Only a document with
/// more than a 64th of the corpus is cut, so that a corpus of one book still has parts.
std::vector<TextBlock> cut_into_blocks(const Communicator& comm, const Activations& activations);

/// The place among `blocks` of the one that holds a position.
Index block_at(const std::vector<TextBlock>& blocks, Index position);

}  // namespace mechgraph
