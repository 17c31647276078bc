#include "load/corpus/token_stream.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "job/ranks/partition.hpp"

namespace mechgraph {

TokenStream::TokenStream(const Communicator& comm, const Corpus& corpus, StreamCursor start, std::vector<Index> order)
    : comm_(comm),
      corpus_(&corpus),
      order_(std::move(order)),
      resumed_at_(start),
      next_shard_(start.shard),
      tokens_read_(start.position) {}

Index TokenStream::shard_count() const {
  return order_.empty() ? corpus_->shard_count() : std::ssize(order_);
}

Index TokenStream::tokens_wanted() const {
  return corpus_->max_tokens().value_or(std::numeric_limits<Index>::max()) - tokens_read_;
}

Ragged<TokenId> TokenStream::read_shard(Index place) {
  if (order_.empty()) return corpus_->read_shard(place);
  if (!corpus_->is_packed()) return corpus_->read_shard(order_[place]);
  if (!spool_) {
    spool_.emplace();
    std::set<Index> mine;
    for (Index later = place; later < shard_count(); later += comm_.size()) mine.insert(order_[later]);
    for (const Index shard : mine) spool_->add(shard, corpus_->read_shard(shard));
  }
  return spool_->read(order_[place]);
}

void TokenStream::tokenize_more() {
  Ragged<TokenId> mine;
  comm_.agree([&] {
    if (const Index place = next_shard_ + comm_.rank(); place < shard_count()) mine = read_shard(place);
  });
  const Ragged<TokenId> documents = comm_.all_gather(mine);
  Range rows;
  for (const Index count : comm_.all_gather_value(mine.rows())) {
    rows = {rows.end, rows.end + count};
    if (next_shard_ < shard_count()) enqueue(next_shard_++, documents, rows);
  }
}

void TokenStream::enqueue(Index shard, const Ragged<TokenId>& documents, Range rows) {
  Index segment = -1;
  Index filled = segment_tokens;
  for (Index row = rows.begin; row < rows.end && tokens_wanted() > 0; ++row) {
    const std::span<const TokenId> tokens = documents[row];
    const bool starts_segment = filled + std::ssize(tokens) > segment_tokens;
    if (starts_segment) {
      ++segment;
      filled = 0;
    }
    filled += std::ssize(tokens);
    if (shard == resumed_at_.shard && segment < resumed_at_.segment) continue;

    if (starts_segment) pending_.push_back({{shard, segment, tokens_read_}, {}});
    const Index kept = std::min<Index>(std::ssize(tokens), tokens_wanted());
    pending_.back().documents.push_back(tokens.first(kept));
    tokens_read_ += kept;
  }
}

std::optional<Segment> TokenStream::take_segment(const RoundShape& shape) {
  // A shard that is one long document has many segments, so those are cut into runs too.
  const auto run_of = [&](const StreamCursor& start) {
    return std::pair{start.shard / shape.joined_shards, start.segment / shape.joined_shards};
  };
  std::optional<Segment> taken;
  while (!taken || shape.joined_shards > 0) {
    while (pending_.empty() && has_unread_shards()) tokenize_more();
    if (pending_.empty()) break;
    Segment& next = pending_.front();
    if (next.start.position >= shape.end || (taken && run_of(next.start) != run_of(taken->start))) break;
    shards_used_ = next.start.shard + 1;
    if (taken) {
      taken->documents.append(next.documents);
    } else {
      taken = std::move(next);
    }
    pending_.pop_front();
  }
  return taken;
}

Round TokenStream::next_round(const RoundShape& shape) {
  Round round;
  std::vector<Segment> segments;
  std::vector<Index> lengths;
  // A joined segment may be longer than a rank's share, and yet every rank should get one.
  while (round.tokens < shape.tokens_per_rank * comm_.size() ||
         (shape.joined_shards > 0 && std::ssize(segments) % comm_.size() != 0)) {
    std::optional<Segment> segment = take_segment(shape);
    if (!segment) break;
    lengths.push_back(segment->documents.total());
    round.tokens += lengths.back();
    segments.push_back(std::move(*segment));
  }
  const Range mine = weighted_range(lengths, comm_.rank(), comm_.size());
  std::move(segments.begin() + mine.begin, segments.begin() + mine.end, std::back_inserter(round.mine));
  return round;
}

StreamCursor TokenStream::cursor() const {
  if (!pending_.empty()) return pending_.front().start;
  return next_shard_ == resumed_at_.shard ? resumed_at_ : StreamCursor{next_shard_, 0, tokens_read_};
}

Index TokenStream::estimated_tokens() const {
  const double per_shard = static_cast<double>(tokens_read_) / std::max<Index>(next_shard_, 1);
  return tokens_read_ + std::min<Index>(std::llround(per_shard * (shard_count() - next_shard_)), tokens_wanted());
}

}  // namespace mechgraph
