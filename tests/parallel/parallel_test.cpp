#include "base/random.hpp"
#include "job/ranks/partition.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Parallel = OnAllRanks;

/// Of uneven lengths, some empty and some longer than one message.
std::vector<Index> parcel(int from, int to) {
  std::vector<Index> values(Index{(from + 2 * to) % 3} * 200);
  std::iota(values.begin(), values.end(), 1000 * from + 7 * to);
  return values;
}

TEST_F(Parallel, GathersInRankOrder) {
  Ragged<Index> mine;
  Ragged<Index> expected;
  for (int rank = 0; rank < comm.size(); ++rank) {
    for (int row = 0; row < rank % 3; ++row) {
      expected.push_back(parcel(rank, row));
      if (rank == comm.rank()) mine.push_back(parcel(rank, row));
    }
  }
  EXPECT_EQ(comm.all_gather(mine), expected);
  EXPECT_EQ(Communicator::world().all_gather(mine), expected);
}

TEST_F(Parallel, ExchangesParcels) {
  std::vector<std::vector<Index>> outgoing(comm.size());
  for (int to = 0; to < comm.size(); ++to) outgoing[to] = parcel(comm.rank(), to);
  const auto arrived = comm.exchange(outgoing);
  for (int from = 0; from < comm.size(); ++from) EXPECT_EQ(arrived[from], parcel(from, comm.rank()));
}

TEST_F(Parallel, SumsPast32Bits) {
  std::vector<Index> values(500, Index{1} << 40);
  comm.sum_in_place(values);
  EXPECT_THAT(values, testing::Each(Index{comm.size()} << 40));
}

TEST_F(Parallel, AllRanksLearnOfTheLowestRanksError) {
  const int first = comm.size() / 2;
  const auto work = [&] {
    if (comm.rank() >= first) bad_input("from {}", comm.rank());
    return 0;
  };
  EXPECT_EQ(refusal([&] { comm.agreed(work); }), fmt::format("from {}", first));
  EXPECT_EQ(refusal([&] { comm.root_first(work); }), fmt::format("from {}", first));
}

TEST_F(Parallel, TheRootGoesFirst) {
  EXPECT_TRUE(comm.root_first([&] {
    if (comm.is_root()) write_file(shared / "download", "");
    return std::filesystem::exists(shared / "download");
  }));
}

TEST(Partitions, CoverEachItemOnceAndInOrder) {
  Random random(0, "partitions");
  for (Index count = 1; count < 3000; count += 1 + random.below(count)) {
    for (int ranks = 1; ranks < 70; ranks += 1 + static_cast<int>(random.below(ranks))) {
      const BlockPartition blocks{count, ranks};
      const BlockCyclicPartition cyclic{count, 1 + random.below(20), ranks};
      const std::vector<Index> weights(count, 5);
      Index next_in_block = 0;
      Index next_by_weight = 0;
      Index next_in_cycle = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        const Range block = blocks.range(rank);
        EXPECT_EQ(std::exchange(next_in_block, block.end), block.begin);
        for (Index item = block.begin; item < block.end; ++item) EXPECT_EQ(blocks.owner(item), rank);
        const Range weighted = weighted_range(weights, rank, ranks);
        EXPECT_EQ(std::exchange(next_by_weight, weighted.end), weighted.begin);
        EXPECT_LE(weighted.size(), ceil_div(count, ranks));
      }
      for (Index turn = 0; turn < cyclic.cycles() * ranks; ++turn) {
        const Range block = cyclic.range(turn / ranks, static_cast<int>(turn % ranks));
        EXPECT_EQ(std::exchange(next_in_cycle, block.end), block.begin);
      }
      EXPECT_THAT((std::vector{next_in_block, next_by_weight, next_in_cycle}), testing::Each(count));
    }
  }
}

}  // namespace
}  // namespace mechgraph
