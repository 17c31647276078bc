#include "base/random.hpp"
#include "features/graphs/parts.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "features/kernels/role.hpp"
#include "parallel/partition.hpp"
#include "similarity/search.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Resamples = OnAllRanks;

TEST(TimesDrawn, ArePoissonAndIndependentBetweenLanesAndRounds) {
  constexpr Index stretches = 40'000;
  std::array<double, 8> shares{};
  double covariance = 0;
  for (Index stretch = 0; stretch < stretches; ++stretch) {
    const auto times = times_drawn(42, 0, stretch);
    for (const int count : times) shares.at(count) += 1.0 / (stretches * resample_lanes);
    covariance += (times[0] - 1.0) * (times[1] + times[4] + times_drawn(42, 1, stretch)[0] - 3) / stretches;
  }
  for (int count = 0; count < 6; ++count) EXPECT_NEAR(shares.at(count), std::exp(-1) / std::tgamma(count + 1), 0.003);
  EXPECT_NEAR(covariance, 0, 0.03);
}

/// In round 2 of seed 7.
std::vector<MapEntry> resampled_map(const oracle::Text& text, FeatureGraph graph, Index lane) {
  const GraphSettings settings;
  const std::vector<double> weights = event_weights(graph.events, settings.weight_power);
  const std::vector<Range> offsets{{0, 0}, {-1, -1}, {1, 1}, {-settings.window, -2}, {2, settings.window}};
  std::array<std::map<TokenId, double>, 5> counts;
  std::array<double, 5> positions{};
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const Event& event = graph.events[e];
    const double weight =
        weights[e] * times_drawn(7, 2, text.documents[event.position] + event.position / 1024).at(lane);
    for (int role = 0; role < 5; ++role) {
      for (const auto& [token, count] : oracle::counts(text, {event}, offsets[role].begin, offsets[role].end)) {
        counts.at(role)[token] += weight * count;
        positions.at(role) += weight * count;
      }
    }
  }
  for (RoleEdge& edge : graph.roles) {
    const double count = counts.at(static_cast<int>(edge.role))[edge.token];
    const double expected =
        positions.at(static_cast<int>(edge.role)) * std::ranges::count(text.tokens, edge.token) / 3000;
    edge.score = count > expected ? static_cast<float>(std::sqrt(count) * std::log(count / expected)) : 0;
  }
  return role_map(graph, {});
}

TEST_F(Resamples, HaveTheCosinesOfRoleMapsThatAreBuiltAnewOnTheirOwnKeys) {
  constexpr Index features = 12;
  Random random(0, "text");
  oracle::Text text;
  std::vector<std::vector<float>> values(features);
  for (Index i = 0; i < 3000; ++i) {
    text.tokens.push_back(static_cast<TokenId>(random.below(1 + random.below(300))));
    text.documents.push_back(i / 30);
    for (Index id = 0; id < features; ++id)
      values[id].push_back(
          random.below(text.tokens[i] % 4 == id % 4 ? 8 : 60) == 0 ? static_cast<float>(random.uniform()) : 0);
  }
  comm.on_root([&] { write_parts(shared / "parts", text, values); });
  const Activations activations(comm, shared / "parts");
  const GraphSettings settings;
  std::vector<FeatureGraph> graphs;
  for (FeatureId id = 0; id < features; ++id) {
    FeatureGraph& graph = graphs.emplace_back(id, 0, oracle::events(values[id], settings));
    graph.roles = oracle::roles(text, graph.events, settings.window, settings.weight_power);
  }
  const PackedMap roles(find_kernel(role_kernel).map_all(graphs, {}));
  const NeighborLists candidates = find_neighbors(comm, roles).lists;
  const RankEvents events{BlockPartition{features, comm.size()}.range(comm.rank()), [&](Range rows) {
                            return std::vector(graphs.begin() + rows.begin, graphs.begin() + rows.end);
                          }};
  const ResampledCosines cosines = RoleResampler(comm, activations, roles, events, {}).compare(candidates, 7, 2);

  for (const Index lane : {0, 5}) {
    std::vector<std::vector<MapEntry>> maps;
    maps.reserve(features);
    for (const FeatureGraph& graph : graphs) maps.push_back(resampled_map(text, graph, lane));
    const NeighborLists found = cosines.neighbors(lane, features - 1);
    for (Index row = 0; row < features; ++row) {
      ASSERT_TRUE(std::ranges::is_sorted(found[row], is_nearer));
      for (const auto [other, similarity] : found[row])
        EXPECT_NEAR(similarity, cosine(maps[row], maps.at(other)), 0.004);
    }
  }
}

}  // namespace
}  // namespace mechgraph
