#include <unistd.h>

#include "base/progress.hpp"
#include "base/shown_path.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(Heartbeat, NamesTheLatestActivityOfAJobThatSaysNothing) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const int own = ::dup(STDERR_FILENO);
  ::dup2(ends[1], STDERR_FILENO);
  std::string said(200, ' ');
  {
    const Heartbeat heartbeat("job");
    const Activity outer("stage");
    {
      const Progress ended("part", "tokens", 10);
    }
    said.resize(::read(ends[0], said.data(), said.size()));
  }
  ::dup2(own, STDERR_FILENO);
  for (const int descriptor : {own, ends[0], ends[1]}) ::close(descriptor);
  EXPECT_THAT(said, testing::MatchesRegex("stage: working, [0-9:]+ since the start\n"));
}

TEST(ShownPath, StartsAsItWasTyped) {
  const Scratch folder;
  folder.write("real/run/report/index.html", "");
  std::filesystem::create_directory_symlink("real", folder / "link");
  remember_typed_path(folder / "link/run/");
  remember_typed_path("Not a path");
  EXPECT_EQ(shown_path(folder / "real/run/report"), folder / "link/run/report");
  EXPECT_EQ(shown_description((folder / "real/run").string() + " (8 features)"),
            (folder / "link/run/").string() + " (8 features)");
  EXPECT_EQ(shown_path(folder / "real/running"), folder / "real/running");
  EXPECT_EQ(shown_path(std::filesystem::current_path() / "a/b"), "a/b");
  EXPECT_EQ(shown_path("owner/name"), "owner/name");
}

}  // namespace
}  // namespace mechgraph
