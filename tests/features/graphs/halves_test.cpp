#include <numbers>
#include <set>

#include "base/random.hpp"
#include "features/graphs/parts.hpp"
#include "features/kernels/map_file.hpp"
#include "features/kernels/resampled_roles.hpp"
#include "features/kernels/role.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/search.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

constexpr Index kinds = 4;

using Values = std::vector<std::vector<float>>;
using HalfMaps = std::array<std::vector<MapEntry>, 2>;

oracle::Text drawn_text(Index tokens, Index per_document) {
  Random random(0, "text");
  oracle::Text text;
  for (Index i = 0; i < tokens; ++i) {
    text.tokens.push_back(static_cast<TokenId>(random.below(1 + random.below(300))));
    text.documents.push_back(i / per_document);
  }
  return text;
}

/// A feature fires on most tokens of its kind, and so mostly together with the others of that kind.
Values planted_values(const oracle::Text& text, Index features) {
  Random random(0, "values");
  Values values(features);
  for (const TokenId token : text.tokens) {
    for (Index id = 0; id < features; ++id) {
      const bool fires = random.uniform() < (token % 8 == id % kinds ? 0.7 : 0.005);
      values[id].push_back(fires ? static_cast<float>(0.1 + random.uniform()) : 0);
    }
  }
  return values;
}

double cosine_across(const HalfMaps& i, const HalfMaps& j) {
  return (cosine(i[0], j[1]) + cosine(i[1], j[0])) / 2;
}

double correction(const HalfMaps& i, const HalfMaps& j) {
  return 1 / std::sqrt(cosine_across(i, i) * cosine_across(j, j));
}

class Halves : public OnAllRanks {
 protected:
  void store(const oracle::Text& given, const Values& values) {
    text = given;
    comm.on_root([&] { write_parts(shared / "parts", text, values); });
    activations.emplace(comm, shared / "parts");
    blocks = cut_into_blocks(comm, activations.value());
    write_graphs(comm, shared / "graphs.h5", build_graphs(comm, activations.value(), {}, inputs.graphs), {}, "");
    file.emplace(shared / "graphs.h5");
  }

  DictionaryMap role_map_of(const Communicator& ranks, Index resamples = 20) const {
    return make_map(ranks, file.value(), Activations(ranks, shared / "parts"),
                    {&find_kernel(role_kernel), inputs, {.count = 2}, {.resolution = 1, .resamples = resamples}});
  }

  RankEvents events() const {
    return {BlockPartition{file.value().size(), comm.size()}.range(comm.rank()),
            [this](Range rows) { return file.value().read(rows); }};
  }

  /// All positive scores of a half, by role and then from the highest. An event counts `times(position)` times.
  std::vector<RoleEdge> plain_edges(Index row, Index half, const std::function<int(Index)>& times) const {
    const std::vector<Event> listed = file.value().read(row).events;
    const std::vector<double> weights = event_weights(listed, 1);
    const std::vector<Range> offsets{{0, 0}, {-1, -1}, {1, 1}, {-10, -2}, {2, 10}};
    std::vector<RoleEdge> edges;
    for (int role = 0; role < 5; ++role) {
      std::map<TokenId, double> counts;
      double positions = 0;
      for (std::size_t e = 0; e < listed.size(); ++e) {
        const Index at = listed[e].position;
        const auto [within, hash] = blocks[block_at(blocks, at)];
        if (std::cmp_not_equal(mix_bits(hash + inputs.seed) % 2, half)) continue;
        for (Index i = std::max(at + offsets[role].begin, within.begin); i <= at + offsets[role].end && i < within.end;
             ++i) {
          counts[text.tokens[i]] += weights[e] * times(at);
          positions += weights[e] * times(at);
        }
      }
      for (const auto [token, count] : counts) {
        const double expected = positions * std::ranges::count(text.tokens, token) / std::ssize(text.tokens);
        if (count > expected)
          edges.push_back({Role{role}, token, static_cast<float>(std::sqrt(count) * std::log(count / expected))});
      }
    }
    std::ranges::stable_sort(edges, {}, [](const RoleEdge& edge) { return std::pair(edge.role, -edge.score); });
    return edges;
  }

  /// The keys are those of the whole half, whatever the `times`.
  std::vector<HalfMaps> plain_maps(const std::function<int(Index)>& times) const {
    std::vector<HalfMaps> maps(file.value().size());
    for (Index row = 0; row < file.value().size(); ++row) {
      for (const int half : {0, 1}) {
        std::map<Role, std::set<TokenId>> kept;
        for (const RoleEdge& edge : plain_edges(row, half, once)) {
          if (kept[edge.role].size() < (edge.role < Role::before ? 64 : 32)) kept[edge.role].insert(edge.token);
        }
        FeatureGraph graph{.roles = plain_edges(row, half, times)};
        std::erase_if(graph.roles, [&](const RoleEdge& edge) { return !kept[edge.role].contains(edge.token); });
        maps[row].at(half) = role_map(graph, inputs);
        for (MapEntry& entry : maps[row].at(half))
          entry.value /= role_of(entry.key) < Role::before ? 1 : std::numbers::sqrt2;
      }
    }
    return maps;
  }

  static int once(Index /*position*/) { return 1; }

  KernelInputs inputs;
  oracle::Text text;
  std::optional<Activations> activations;
  std::vector<TextBlock> blocks;
  std::optional<GraphFile> file;
};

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

TEST_F(Halves, CopiesOfADocumentHaveOneHashAndOnlyALongOneIsCut) {
  oracle::Text given = drawn_text(16'000, 100);
  std::copy_n(&given.tokens[100], 100, &given.tokens[1500]);
  std::fill(given.documents.begin() + 2000, given.documents.end(), 20);
  store(given, planted_values(given, 1));
  ASSERT_EQ(blocks.size(), 20 + 14'000 / 250);
  std::set<std::uint64_t> hashes;
  for (Index i = 0, begin = 0; i < std::ssize(blocks); begin = blocks[i++].positions.end) {
    EXPECT_EQ(blocks[i].positions.begin, begin);
    EXPECT_EQ(blocks[i].positions.size(), i < 20 ? 100 : 250);
    EXPECT_EQ(block_at(blocks, begin), i);
    EXPECT_EQ(block_at(blocks, blocks[i].positions.end - 1), i);
    hashes.insert(blocks[i].hash);
  }
  EXPECT_EQ(blocks[1].hash, blocks[15].hash);
  EXPECT_EQ(hashes.size(), blocks.size() - 1);
}

TEST_F(Halves, NeighborsAndTheirReasonsAreThoseOfTheDefinition) {
  const oracle::Text given = drawn_text(3000, 300);
  store(given, planted_values(given, 12));
  DictionaryMap map = role_map_of(comm, 0);
  if (!comm.is_root()) return;
  map.families.names.resize(map.families.size());
  write_map(shared / "map.h5", map, "", {});
  const DictionaryMap stored = read_map(shared / "map.h5", file.value());
  const std::vector<HalfMaps> maps = plain_maps(once);
  for (Index row = 0; row < 12; ++row) {
    EXPECT_NEAR(stored.own_similarity.at(row), cosine(maps[row][0], maps[row][1]), 1e-6);
    const std::vector<MapEntry> reasons = read_reasons(shared / "map.h5", {row, row + 1});
    for (Index place = 0; place < 11; ++place) {
      const auto [other, similarity] = stored.neighbors[row][place];
      const double factor = correction(maps[row], maps.at(other));
      EXPECT_NEAR(similarity, factor * cosine_across(maps[row], maps[other]), 1e-6);
      std::vector<MapEntry> terms;
      for (const int half : {0, 1}) {
        const std::vector<MapEntry>& theirs = maps[other].at(1 - half);
        for (const auto [key, value] : maps[row].at(half)) {
          if (const auto met = std::ranges::find(theirs, key, &MapEntry::key); met != theirs.end())
            terms.push_back(
                {key, factor * value * met->value / (2 * length_of(theirs) * length_of(maps[row].at(half)))});
        }
      }
      merge_keys(terms);
      keep_largest(terms, reasons_per_neighbor);
      const std::vector<MapEntry> found = reasons_at(reasons, place);
      ASSERT_EQ(column(found, &MapEntry::key), column(terms, &MapEntry::key));
      EXPECT_THAT(column(found, &MapEntry::value),
                  testing::Pointwise(testing::DoubleNear(1e-6), column(terms, &MapEntry::value)));
    }
  }
}

TEST_F(Halves, ResamplesHaveTheLikenessOfRoleMapsThatAreBuiltAnewOnTheirOwnKeys) {
  constexpr Index features = 12;
  const oracle::Text given = drawn_text(3000, 30);
  store(given, planted_values(given, features));
  const RoleHalves halves(comm, activations.value(), events(), inputs);
  const NeighborLists candidates = find_neighbors(comm, halves.map()).lists;
  const ResampledCosines cosines = RoleResampler(comm, halves).compare(candidates, 7, 2);
  const std::vector<HalfMaps> whole = plain_maps(once);
  for (const Index lane : {0, 5}) {
    const std::vector<HalfMaps> maps =
        plain_maps([&](Index at) { return times_drawn(7, 2, text.documents[at] + at / 1024).at(lane); });
    const NeighborLists found = cosines.neighbors(lane, 8);
    for (Index row = 0; row < features; ++row) {
      ASSERT_TRUE(std::ranges::is_sorted(found[row], is_nearer));
      for (const auto [other, similarity] : found[row])
        EXPECT_NEAR(similarity, correction(whole[row], whole.at(other)) * cosine_across(maps[row], maps[other]), 0.006);
    }
  }
}

TEST_F(Halves, OneShortDocumentGivesThePlantedFamiliesOnAnyRanksAndNoneToNoise) {
  constexpr Index features = 40;
  const oracle::Text given = drawn_text(2000, 2000);
  Values values = planted_values(given, features);
  values.push_back(values[0]);
  Random(0, "noise").shuffle(values.emplace_back(values[1]));
  values.push_back(values.back());
  store(given, values);
  Labels planted;
  for (Index id = 0; id <= features; ++id) planted.push_back(static_cast<std::int32_t>(id % kinds));
  planted.resize(values.size(), unassigned);
  for (const Index resamples : {20, 0}) {
    const DictionaryMap map = role_map_of(comm, resamples);
    if (!comm.is_root()) continue;
    EXPECT_EQ(map.families.labels, planted);
    EXPECT_TRUE(map.lacks_role(features + 1));
    EXPECT_THAT(map.neighbors[features + 1], testing::Each(Neighbor()));
    EXPECT_THAT(column(map.neighbors.values, &Neighbor::item), testing::Each(testing::Le(features)));
    const DictionaryMap alone = role_map_of(Communicator::self(), resamples);
    EXPECT_EQ(std::tie(map.neighbors, map.own_similarity, map.chance, map.reasons, map.families.stability),
              std::tie(alone.neighbors, alone.own_similarity, alone.chance, alone.reasons, alone.families.stability));
  }
}

TEST_F(Halves, FeaturesThatOnlyFireTogetherHaveNoFamily) {
  const oracle::Text given = drawn_text(6000, 60);
  Values values = planted_values(given, 200);
  for (std::vector<float>& each : values) Random(0, "the same order for all").shuffle(each);
  store(given, values);
  // Their whole role maps do agree.
  EXPECT_GT(cosine(role_map(file.value().read(0), inputs), role_map(file.value().read(kinds), inputs)), 0.3);
  for (const Index resamples : {20, 0}) {
    const DictionaryMap map = role_map_of(comm, resamples);
    if (!comm.is_root()) continue;
    EXPECT_THAT(map.families.labels, testing::Each(unassigned));
    EXPECT_THAT(map.families.stability, testing::IsEmpty());
    EXPECT_THAT(map.neighbors.values, testing::Each(Neighbor()));
  }
}

}  // namespace
}  // namespace mechgraph
