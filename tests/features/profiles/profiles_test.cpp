#include "base/random.hpp"
#include "features/activations/correlation.hpp"
#include "features/graphs/parts.hpp"
#include "features/profiles/profile_file.hpp"
#include "features/profiles/profiling.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

constexpr Index features = 40;
constexpr Index positions = 4000;

/// Far more different tokens than a profile keeps candidates. Feature 0 never fires, and some values are negative.
class Profiles : public OnAllRanks {
 protected:
  void SetUp() override {
    OnAllRanks::SetUp();
    Random random(0, "profiles");
    for (Index i = 0; i < positions; ++i) {
      text.tokens.push_back(static_cast<TokenId>(random.below(2) == 0 ? random.below(4) : random.below(3000)));
      text.documents.push_back(i / 50);
      for (Index id = 1; id < features; ++id)
        values[id][i] = random.below(id) == 0 ? static_cast<float>(id * (random.uniform() - 0.1)) : 0;
    }
    comm.on_root([&] { write_parts(shared / "parts", text, values); });
  }

  std::vector<Profile> stored(const Communicator& ranks, const std::string& name, Index seed) const {
    std::optional<SourceFile> none;
    write_profiles(ranks, shared / name, profile_features(ranks, Activations(ranks, shared / "parts"), none, 2, seed),
                   "");
    return ProfileFile(shared / name).read({0, features});
  }

  /// Each share is exact, and no token with over `least` of the activation in (low, high] is missing.
  void expect_shares(const std::vector<Share>& found, Index id, double low, double high, double least) const {
    std::map<TokenId, double> sums;
    double total = 0;
    for (Index i = 0; i < positions; ++i) {
      if (values[id][i] <= low || values[id][i] > high) continue;
      sums[text.tokens[i]] += values[id][i];
      total += values[id][i];
    }
    EXPECT_TRUE(std::ranges::is_sorted(found, std::greater(), &Share::share));
    for (const auto& [token, share] : found) EXPECT_NEAR(share, std::exchange(sums[token], 0) / total, 1e-6);
    for (const auto& [token, sum] : sums) EXPECT_LE(sum / total, std::max<double>(least, found.back().share + 1e-6));
  }

  oracle::Text text;
  std::vector<std::vector<float>> values{features, std::vector<float>(positions)};
};

TEST_F(Profiles, EqualTheirDefinitions) {
  const std::vector<Profile> profiles = stored(comm, "all.h5", 0);
  EXPECT_EQ(profiles[0], Profile());
  for (Index id = 1; id < features; ++id) {
    const Profile& profile = profiles[id];
    const double highest = std::ranges::max(values[id]);
    EXPECT_EQ(profile.highest, highest);
    expect_shares(profile.tokens, id, 0, highest, 2.0 / 256);
    for (Index i = 0; i < interval_count; ++i) {
      const Interval& interval = profile.intervals.at(i);
      const double low = highest * i / 5;
      const double high = highest * (i + 1) / 5;
      const auto is_within = [&](float value) { return value > low && value <= high; };
      EXPECT_EQ(interval.count, std::ranges::count_if(values[id], is_within));
      expect_shares(interval.tokens, id, low, high, 2.0 / 32);
      EXPECT_EQ(std::ssize(interval.drawn), std::min<Index>(interval.count, 3));
      for (const auto& [position, value] : interval.drawn)
        EXPECT_TRUE(value == values[id][position] && is_within(value));
    }
  }
}

TEST_F(Profiles, DependOnTheSeedButNotOnTheRanks) {
  const std::vector<Profile> profiles = stored(comm, "all.h5", 0);
  if (!comm.is_root()) return;
  EXPECT_EQ(stored(Communicator::self(), "one.h5", 0), profiles);
  const Profile other = stored(Communicator::self(), "other.h5", 1)[1];
  EXPECT_EQ(other.tokens, profiles[1].tokens);
  EXPECT_NE(other.intervals[2].drawn, profiles[1].intervals[2].drawn);
}

double pearson(const std::vector<float>& a, const std::vector<float>& b) {
  const double mean_a = std::reduce(a.begin(), a.end(), 0.0) / a.size();
  const double mean_b = std::reduce(b.begin(), b.end(), 0.0) / b.size();
  double together = 0;
  double of_a = 0;
  double of_b = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    together += (a[i] - mean_a) * (b[i] - mean_b);
    of_a += std::pow(a[i] - mean_a, 2);
    of_b += std::pow(b[i] - mean_b, 2);
  }
  return together / std::sqrt(of_a * of_b);
}

TEST_F(Profiles, CorrelationsArePearsonsAndNeedTheSameText) {
  std::vector<std::vector<float>> mixed = values;
  for (Index id = 1; id < features; ++id)
    std::ranges::transform(values[id], values[id - 1], mixed[id].begin(),
                           [](float a, float b) { return 9 * a - 7 * b; });
  oracle::Text other = text;
  ++other.tokens.back();
  comm.on_root([&] {
    write_parts(shared / "mixed", text, mixed);
    write_parts(shared / "other", other, values);
  });
  std::vector<float> peaks;
  std::vector<FeaturePair> pairs;
  for (FeatureId id = 0; id < features; ++id) {
    peaks.push_back(id);
    for (const FeatureId partner : {id, id + 1}) pairs.push_back({id, static_cast<FeatureId>(partner % features)});
  }
  ActivationReader a(shared / "parts");
  ActivationReader b(shared / "mixed");
  ActivationReader c(shared / "other");
  const std::vector<float> found = correlate(comm, {&a, peaks}, {&b, peaks}, pairs).value();
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_THAT(found[i], testing::NanSensitiveFloatNear(
                              static_cast<float>(pearson(values[pairs[i].a], mixed[pairs[i].b])), 1e-4));
  }
  EXPECT_EQ(correlate(comm, {&a, peaks}, {&c, peaks}, pairs), std::nullopt);
}

}  // namespace
}  // namespace mechgraph
