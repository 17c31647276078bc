#pragma once

#include "engine/recipe/config.hpp"
#include "features/inputs/trained_rows.hpp"
#include "load/corpus/corpus.hpp"

namespace mechgraph {

/// Rows drawn evenly from a whole corpus. All ranks have the same, whatever their number.
struct RowSample {
  /// Collective: tokenises the corpus once. Draws at most `tokens` in rows of the recipe, but none of the `trained`
  /// rows. Refuses a corpus that has no others.
  RowSample(const Communicator& comm, const Corpus& corpus, const InputRecipe& recipe, TokenId bos,
            const std::vector<TrainedRows>& trained, Index tokens);

  /// In a random order.
  Ragged<TokenId> rows;
  Index corpus_tokens = 0;
  /// Of the corpus's tokens, those in trained rows.
  Index trained_tokens = 0;
};

}  // namespace mechgraph
