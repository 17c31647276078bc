#include "io/json_parser.hpp"
#include "similarity/consensus.hpp"
#include "similarity/scores.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

Network network_of(Index nodes, const Json& edges) {
  std::vector<std::vector<Link>> links(nodes);
  for (const Json& edge : edges) {
    links[edge[0].get<Index>()].push_back({edge[1], edge[2]});
    links[edge[1].get<Index>()].push_back({edge[0], edge[2]});
  }
  Network network;
  for (const std::vector<Link>& row : links) network.push_back(row);
  return network;
}

bool is_connected(const Network& network, const Labels& labels, const std::vector<Index>& members) {
  std::vector<Index> reached{members.front()};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const Link& link : network[reached[i]]) {
      if (labels[link.item] == labels[members.front()] && std::ranges::count(reached, link.item) == 0) {
        reached.push_back(link.item);
      }
    }
  }
  return reached.size() == members.size();
}

TEST(Leiden, FindsConnectedCommunitiesAsGoodAsIgraphs) {
  const Json cases = read_json(fixture("kernels.json"))["networks"];
  ASSERT_EQ(cases.size(), 2U);
  for (const Json& one : cases) {
    const Network network = network_of(std::ssize(one["labels"]), one["edges"]);
    EXPECT_NEAR(modularity(network, one["labels"], one["resolution"]), one["modularity"], 1e-12);
    double mean = 0;
    for (Index seed = 0; seed < 10; ++seed) {
      const Labels found = leiden(network, one["resolution"], Random(seed, "test"));
      mean += modularity(network, found, one["resolution"]) / 10;
      EXPECT_EQ(found, numbered_by_size(found));
      for (const std::vector<Index>& members : members_of(found)) EXPECT_TRUE(is_connected(network, found, members));
    }
    EXPECT_GT(mean, one["modularity"].get<double>() - 0.005);
  }
}

TEST(Leiden, LeavesItemsWithNoLinkAlone) {
  EXPECT_THAT(leiden(network_of(3, Json::array()), 1, Random(0, "")), ElementsAre(0, 1, 2));
  EXPECT_THAT(leiden(network_of(5, Json::parse("[[1, 2, 1], [2, 4, 1]]")), 1, Random(0, "")),
              ElementsAre(1, 0, 0, 2, 0));
}

TEST(NeighborNetwork, ListsAnEdgeOnceAtEachEnd) {
  NeighborLists lists(3, 2);
  lists.values = {{1, 0.5}, {}, {0, 0.5}, {}, {0, 0.25}, {}};
  const Network network = neighbor_network(lists);
  EXPECT_THAT(network.offsets, ElementsAre(0, 2, 3, 4));
  EXPECT_THAT(column(network.values, &Link::weight), ElementsAre(0.5, 0.25, 0.5, 0.25));
}

TEST(NeighborNetwork, IsTheUnionOfBothDirectionsWithTiesAndShortLists) {
  constexpr std::int32_t items = 60;
  const auto similarity = [](std::int32_t a, std::int32_t b) { return static_cast<float>(1 + a * b % 5) / 8; };
  for (const Index count : {1, 7, 16}) {
    Random random(count, "lists");
    NeighborLists lists(items, count);
    for (std::int32_t a = 0; a < items; ++a) {
      for (std::int32_t b = 0; b < items; ++b) {
        if (a != b && random.below(items) < a) insert_nearer({b, similarity(a, b)}, lists[a]);
      }
    }
    const auto lists_it = [&](Index a, Index b) { return std::ranges::count(lists[a], b, &Neighbor::item) > 0; };
    const Network network = neighbor_network(lists);
    for (std::int32_t a = 0; a < items; ++a) {
      for (std::int32_t b = 0; b < items; ++b)
        ASSERT_EQ(std::ranges::count(network[a], b, &Link::item), lists_it(a, b) || lists_it(b, a) ? 1 : 0);
    }
  }
}

TEST(Consensus, KeepsWhatMostPartitionsAgreeOnAndSaysHowFirmly) {
  Json edges;
  for (int a = 0; a < 12; ++a) {
    for (int b = 0; b < a; ++b) edges.push_back({a, b, 1});
  }
  // Item 10 is half the time with the first five, and item 11 is never with any.
  const std::vector<Labels> partitions{{0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 2},
                                       {0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 2},
                                       {1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 2},
                                       {0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 3, 4}};
  const Labels found = consensus(network_of(12, edges), partitions, 1, Random(0, ""));
  EXPECT_THAT(found, ElementsAre(0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 2));
  using testing::DoubleEq;
  EXPECT_THAT(group_stability(found, partitions),
              ElementsAre(DoubleEq((2 + 10.0 / 6) / 4), DoubleEq((2 + 5.0 / 6 + 0.8) / 4), 1));
  EXPECT_DOUBLE_EQ(membership(found, partitions)[10], (2 + 2.0 / 6) / 4);
}

}  // namespace
}  // namespace mechgraph
