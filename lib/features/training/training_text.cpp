#include "features/training/training_text.hpp"

#include "base/progress.hpp"
#include "base/random.hpp"

namespace mechgraph {
namespace {

constexpr Index buckets = 1 << 16;
/// A twentieth is held out, up to this.
constexpr Index max_held_out_tokens = 100'000;

Index bucket_of(std::span<const TokenId> row) {
  std::uint64_t hash = 0;
  for (const TokenId token : row) hash = mix_bits(hash + token + 1);
  return static_cast<Index>(hash % buckets);
}

}  // namespace

TrainingText::TrainingText(const Communicator& comm, const Corpus& corpus, InputRecipe recipe, TokenId bos, Index seed)
    : comm_(comm), corpus_(&corpus), recipe_(std::move(recipe)), bos_(bos) {
  std::vector<Index> tokens_in(buckets);
  TokenStream counting(comm, corpus);
  Progress progress("counting", "tokens", 0);
  for (Round round = counting.next_round({max_document_tokens}); round.tokens > 0;
       round = counting.next_round({max_document_tokens})) {
    const Ragged<TokenId> rows = rows_of(round);
    for (Index i = 0; i < rows.rows(); ++i) tokens_in[bucket_of(rows[i])] += rows.range(i).size();
    tokens_ += round.tokens;
    progress.set_total(counting.estimated_tokens());
    progress.update(tokens_);
  }
  comm.sum_in_place(tokens_in);
  const Index wanted = std::min(ceil_div(tokens_, 20), max_held_out_tokens);
  while (held_out_tokens_ < wanted) held_out_tokens_ += tokens_in[held_out_buckets_++];
  comm.agree([&] {
    if (training_tokens() > 0) return;
    bad_input("the corpus has {} tokens, too few to train on some and hold out others", tokens_);
  });

  // The last shard stays last, since corpus.max-tokens may cut it.
  order_ = Random(seed, "shards").permutation(counting.shards_used() - 1);
  order_.push_back(counting.shards_used() - 1);
}

Ragged<TokenId> TrainingText::rows_of(const Round& round) const {
  Ragged<TokenId> rows;
  for (const Segment& segment : round.mine) rows.append(recipe_.pieces(segment.documents, bos_));
  return rows;
}

TrainingText::Rows TrainingText::split(const Round& round) const {
  const Ragged<TokenId> all = rows_of(round);
  Rows rows;
  for (Index i = 0; i < all.rows(); ++i) {
    (bucket_of(all[i]) < held_out_buckets_ ? rows.held_out : rows.training).push_back(all[i]);
  }
  return rows;
}

}  // namespace mechgraph
