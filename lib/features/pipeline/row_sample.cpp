#include "features/pipeline/row_sample.hpp"

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/strings.hpp"
#include "load/corpus/token_stream.hpp"

namespace mechgraph {
namespace {

/// Keeps the rows with the lowest keys, as few as hold the wanted tokens.
class RowReservoir {
 public:
  explicit RowReservoir(Index wanted) : wanted_(wanted) {}

  void offer(std::uint64_t key, std::span<const TokenId> row) {
    if (rows_.try_emplace(key, row.begin(), row.end()).second) tokens_ += std::ssize(row);
    while (tokens_ - std::ssize(rows_.rbegin()->second) >= wanted_) {
      tokens_ -= std::ssize(rows_.rbegin()->second);
      rows_.erase(std::prev(rows_.end()));
    }
  }

  /// Collective. Of all that any rank was offered, by key. The last row is cut to the wanted tokens.
  Ragged<TokenId> gather(const Communicator& comm) {
    std::vector<std::uint64_t> keys;
    Ragged<TokenId> mine;
    for (const auto& [key, row] : rows_) {
      keys.push_back(key);
      mine.push_back(row);
    }
    keys = comm.all_gather(keys);
    const Ragged<TokenId> all = comm.all_gather(mine);
    for (Index i = 0; i < all.rows(); ++i) offer(keys[i], all[i]);
    Ragged<TokenId> kept;
    for (const auto& [key, row] : rows_)
      kept.push_back(std::span(row).first(std::min<Index>(std::ssize(row), wanted_ - kept.total())));
    return kept;
  }

 private:
  Index wanted_;
  Index tokens_ = 0;
  std::map<std::uint64_t, std::vector<TokenId>> rows_;
};

}  // namespace

RowSample::RowSample(const Communicator& comm, const Corpus& corpus, const InputRecipe& recipe, TokenId bos,
                     const std::vector<TrainedRows>& trained, Index tokens) {
  RowReservoir reservoir(tokens);
  TokenStream stream(comm, corpus);
  Progress progress("sampling", "tokens", 0);
  for (Round round = stream.next_round({max_document_tokens}); round.tokens > 0;
       round = stream.next_round({max_document_tokens})) {
    for (const Segment& segment : round.mine) {
      const Ragged<TokenId> pieces = recipe.pieces(segment.documents, bos);
      for (Index i = 0; i < pieces.rows(); ++i) {
        if (std::ranges::any_of(trained, [&](const TrainedRows& known) { return known.contains(pieces[i]); })) {
          trained_tokens += pieces.range(i).size();
        } else {
          reservoir.offer(Random(0, "evaluate", segment.start.position + pieces.offsets[i]).bits(), pieces[i]);
        }
      }
    }
    corpus_tokens += round.tokens;
    progress.set_total(stream.estimated_tokens());
    progress.update(corpus_tokens);
  }
  trained_tokens = comm.sum(trained_tokens);
  rows = reservoir.gather(comm);
  if (rows.total() == 0) {
    throw AgreedError(fmt::format("the dictionary was trained on all {} tokens of the corpus. Give other text",
                                  with_commas(corpus_tokens)));
  }
}

}  // namespace mechgraph
