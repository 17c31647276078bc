#pragma once

#include <vector>

#include "engine/recipe/config.hpp"
#include "features/inputs/trained_rows.hpp"
#include "load/corpus/token_stream.hpp"

namespace mechgraph {

/// A corpus cut into a dictionary's rows, in shuffled shards, with a part held out. Replicated.
///
/// A row is held out by a hash of its tokens. So the choice does not depend on ranks or order, and a repeated row is
/// never on both sides.
class TrainingText {
 public:
  struct Rows {
    Ragged<TokenId> training;
    Ragged<TokenId> held_out;
  };

  /// Collective: tokenises the corpus once, to count.
  TrainingText(const Communicator& comm, const Corpus& corpus, InputRecipe recipe, TokenId bos, Index seed);

  /// The fewest tokens that are held out of a corpus of `tokens`.
  static Index least_held_out(Index tokens);

  Index tokens() const { return tokens_; }
  Index training_tokens() const { return tokens_ - held_out_tokens_; }
  const TrainedRows& trained_rows() const { return trained_rows_; }

  /// One pass.
  TokenStream stream() const { return {comm_, *corpus_, {}, order_}; }
  Rows split(const Round& round) const;

 private:
  Ragged<TokenId> rows_of(const Round& round) const;
  bool is_held_out(std::uint64_t hash) const;

  Communicator comm_;
  const Corpus* corpus_;
  InputRecipe recipe_;
  TokenId bos_;
  std::vector<Index> order_;
  TrainedRows trained_rows_;
  Index tokens_ = 0;
  Index held_out_tokens_ = 0;
  /// Rows whose hash falls in a bucket below this are held out.
  Index held_out_buckets_ = 0;
};

}  // namespace mechgraph
