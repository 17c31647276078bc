#include "slurm/site.hpp"

#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(Site, ReadsEachOfSbatchsFormsOfTime) {
  for (const auto& [time, minutes] :
       {std::pair{"5", 5}, {"5:01", 6}, {"2:03:00", 123}, {"1-2", 1560}, {"1-2:03", 1563}, {"1-2:03:04", 1564}}) {
    EXPECT_EQ(Resources{.time = time}.seconds(), 60 * minutes) << time;
  }
  for (const char* time : {"", "0"}) EXPECT_EQ(Resources{.time = time}.seconds(), std::nullopt);
  EXPECT_EQ((Resources{.time = "5", .sbatch = {"--time=7"}}.seconds()), 420);
}

TEST(Site, AShortJobKeepsThreeQuartersOfItsTime) {
  EXPECT_EQ(Site().warning_seconds({.time = "5"}), 75);
  EXPECT_EQ(Site().warning_seconds({.time = "4:00:00"}), 300);
  EXPECT_EQ(Site().warning_seconds({}), 300);
}

}  // namespace
}  // namespace mechgraph
