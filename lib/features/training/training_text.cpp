#include "features/training/training_text.hpp"

#include "base/progress.hpp"
#include "base/random.hpp"

namespace mechgraph {
namespace {

constexpr Index buckets = 1 << 16;
/// A twentieth is held out, up to this.
constexpr Index max_held_out_tokens = 100'000;

}  // namespace

TrainingText::TrainingText(const Communicator& comm, const Corpus& corpus, InputRecipe recipe, TokenId bos, Index seed)
    : comm_(comm),
      corpus_(&corpus),
      recipe_(std::move(recipe)),
      bos_(bos),
      trained_rows_(recipe_.context_size, recipe_.prepend_bos, {}) {
  std::vector<std::uint64_t> hashes;
  std::vector<Index> tokens_in(buckets);
  TokenStream counting(comm, corpus);
  Progress progress("counting", "tokens", 0);
  for (Round round = counting.next_round({max_document_tokens}); round.tokens > 0;
       round = counting.next_round({max_document_tokens})) {
    const Ragged<TokenId> rows = rows_of(round);
    for (Index i = 0; i < rows.rows(); ++i)
      tokens_in[hashes.emplace_back(hash_of_row(rows[i])) % buckets] += rows.range(i).size();
    tokens_ += round.tokens;
    progress.set_total(counting.estimated_tokens());
    progress.update(tokens_);
  }
  comm.sum_in_place(tokens_in);
  const Index wanted = least_held_out(tokens_);
  while (held_out_tokens_ < wanted) held_out_tokens_ += tokens_in[held_out_buckets_++];
  comm.agree([&] {
    if (training_tokens() > 0) return;
    bad_input("the corpus has {} tokens, too few to train on some and hold out others", tokens_);
  });
  std::erase_if(hashes, [&](std::uint64_t hash) { return is_held_out(hash); });
  trained_rows_ = {recipe_.context_size, recipe_.prepend_bos, comm.all_gather(hashes)};

  // The last shard stays last, since corpus.max-tokens may cut it.
  order_ = Random(seed, "shards").permutation(counting.shards_used() - 1);
  order_.push_back(counting.shards_used() - 1);
}

Index TrainingText::least_held_out(Index tokens) {
  return std::min(ceil_div(tokens, 20), max_held_out_tokens);
}

bool TrainingText::is_held_out(std::uint64_t hash) const {
  return std::cmp_less(hash % buckets, held_out_buckets_);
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
    (is_held_out(hash_of_row(all[i])) ? rows.held_out : rows.training).push_back(all[i]);
  }
  return rows;
}

}  // namespace mechgraph
