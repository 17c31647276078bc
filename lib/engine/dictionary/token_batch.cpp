#include "engine/dictionary/token_batch.hpp"

namespace mechgraph {

std::vector<Index> TokenBatch::unmasked(const InputRecipe& recipe, TokenId bos) const {
  std::vector<Index> kept;
  for (Index row = 0; row < tokens.rows(); ++row) {
    for (Index i = tokens.offsets[row], position = 0; i < tokens.offsets[row + 1]; ++i, ++position) {
      if (recipe.reads(tokens.values[i], position, bos)) kept.push_back(i);
    }
  }
  return kept;
}

std::vector<TokenBatch> cut_into_batches(const Ragged<TokenId>& documents, const InputRecipe& recipe, TokenId bos,
                                         Index batch_tokens) {
  const Ragged<TokenId> pieces = recipe.pieces(documents, bos);
  // The batches are of equal size, so that none is a small and slow remainder.
  std::vector<TokenBatch> batches(ceil_div(pieces.total(), batch_tokens));
  for (Index piece = 0; piece < pieces.rows(); ++piece) {
    TokenBatch& batch = batches[pieces.offsets[piece] * std::ssize(batches) / pieces.total()];
    if (recipe.needs_bos(pieces[piece], bos)) {
      batch.tokens.values.push_back(bos);
      batch.places.push_back(-1);
    }
    batch.tokens.push_back(pieces[piece]);
    for (Index place = pieces.offsets[piece]; place < pieces.offsets[piece + 1]; ++place) batch.places.push_back(place);
  }
  return batches;
}

}  // namespace mechgraph
