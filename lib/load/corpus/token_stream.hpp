#pragma once

#include <deque>
#include <limits>
#include <vector>

#include "load/corpus/corpus.hpp"
#include "load/corpus/shard_spool.hpp"

namespace mechgraph {

/// Where a segment starts, in a stream's order of shards.
struct StreamCursor {
  Index shard = 0;
  Index segment = 0;
  Index position = 0;  ///< the number of tokens before the segment
};

inline constexpr Index segment_tokens = 16'384;

/// The unit of work: whole documents of one shard, `segment_tokens` at most unless one document is longer. Batches
/// never cross segments, which is why the number of ranks cannot change a result.
struct Segment {
  StreamCursor start;
  Ragged<TokenId> documents;
};

/// Consecutive segments, dealt to the ranks in runs of about equal length.
struct Round {
  std::vector<Segment> mine;
  Index tokens = 0;  ///< over all ranks; 0 at the end of the corpus
};

struct RoundShape {
  Index tokens_per_rank;
  /// For a device that wants large batches: the segments of each run of this many shards, counted from the corpus's
  /// start, come as one. With 0, none are joined.
  Index joined_shards = 0;
  /// The round ends before the segment that starts at this position.
  Index end = std::numeric_limits<Index>::max();
};

/// The corpus as tokens, a round at a time. Each rank tokenises its own shards; the tokens are then shared, so that one
/// long document or a cut at max_tokens leaves no rank idle.
class TokenStream {
 public:
  /// Not collective. `order` lists the shards to read; empty means all, in order.
  TokenStream(const Communicator& comm, const Corpus& corpus, StreamCursor start = {}, std::vector<Index> order = {});

  /// Collective.
  Round next_round(const RoundShape& shape);

  /// Where the next round starts. A new stream that is given it continues there, on any number of ranks.
  StreamCursor cursor() const;
  /// The number of shards that the rounds so far have touched.
  Index shards_used() const { return shards_used_; }
  /// The length of the whole stream, as far as it can be told yet.
  Index estimated_tokens() const;

 private:
  Index shard_count() const;
  Index tokens_wanted() const;
  /// Reads this rank's next shard. `place` is its place in the order.
  Ragged<TokenId> read_shard(Index place);
  bool has_unread_shards() const { return next_shard_ < shard_count() && tokens_wanted() > 0; }
  void tokenize_more();
  /// Collective. Takes the next segment, with those that are joined to it. None at the end.
  std::optional<Segment> take_segment(const RoundShape& shape);
  void enqueue(Index shard, const Ragged<TokenId>& documents, Range rows);

  Communicator comm_;
  const Corpus* corpus_;
  std::vector<Index> order_;
  std::optional<ShardSpool> spool_;
  StreamCursor resumed_at_;
  Index next_shard_;
  Index tokens_read_;  ///< the position after the last pending segment
  Index shards_used_ = 0;
  std::deque<Segment> pending_;  ///< the same on every rank
};

}  // namespace mechgraph
