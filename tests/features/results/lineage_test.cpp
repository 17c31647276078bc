#include "features/results/lineage.hpp"

#include "support/files.hpp"

namespace mechgraph {
namespace {

/// Each entry is a family, the family of the counterparts, and how many members have those two.
FamilyMatches matches_of(std::initializer_list<std::array<int, 3>> entries) {
  FamilyMatches matches;
  for (const auto& [own, other, count] : entries) {
    matches.own.insert(matches.own.end(), count, own);
    matches.other.insert(matches.other.end(), count, other);
  }
  return matches;
}

std::vector<std::string> words_of(const Json& families, const char* key) {
  std::vector<std::string> words;
  for (const Json& family : families) words.push_back(family.at(key));
  return words;
}

TEST(Lineage, FamiliesAreBornPersistSplitMergeAndEnd) {
  // The last family of each is too small to be followed.
  const FamilyMatches earlier =
      matches_of({{0, 0, 9}, {1, 1, 5}, {1, 2, 1}, {2, 3, 6}, {3, 3, 2}, {3, -1, 4}, {4, 4, 2}, {4, -1, 5}, {5, 0, 4}});
  const FamilyMatches later =
      matches_of({{0, 0, 9}, {1, 1, 5}, {2, 1, 5}, {3, 2, 6}, {4, 4, 1}, {4, -1, 5}, {5, 4, 4}});
  const std::vector<FamilyLink> links = link_families(earlier, later);
  EXPECT_THAT(links, ElementsAre(FamilyLink{0, 0, 1, 1}, FamilyLink{1, 1, 5.0 / 6, 1}, FamilyLink{1, 2, 1.0 / 6, 1},
                                 FamilyLink{2, 3, 1, 1}, FamilyLink{3, 3, 1.0 / 3, 0}));
  const std::vector<Json> layers = follow_families({earlier.own, later.own}, {links});
  EXPECT_THAT(words_of(layers[0], "fate"), ElementsAre("persists", "splits", "merges", "merges", "ends"));
  EXPECT_THAT(words_of(layers[1], "origin"), ElementsAre("continued", "split", "split", "merged", "born"));
  EXPECT_THAT(words_of(layers[0], "origin"), testing::Each("first"));
  EXPECT_THAT(words_of(layers[1], "fate"), testing::Each("last"));
}

}  // namespace
}  // namespace mechgraph
