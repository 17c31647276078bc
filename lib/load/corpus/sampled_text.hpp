#pragma once

#include <algorithm>

#include "base/ragged.hpp"

namespace mechgraph {

/// A corpus that the model writes itself. All its documents have one length, so its shape is known before its tokens.
struct SampledText {
  /// With BOS, a document fills a row of 128.
  static constexpr Index usual_document_tokens = 127;
  static constexpr Index shard_documents = 64;

  Index tokens = 0;
  Index document_tokens = usual_document_tokens;
  Index seed = 0;
  /// Empty until the model has written them.
  Ragged<TokenId> documents;

  Index document_count() const { return ceil_div(tokens, document_tokens); }
  Index shard_count() const { return ceil_div(document_count(), shard_documents); }
  /// The numbers of a shard's documents.
  Range shard(Index number) const {
    return {number * shard_documents, std::min((number + 1) * shard_documents, document_count())};
  }
};

}  // namespace mechgraph
