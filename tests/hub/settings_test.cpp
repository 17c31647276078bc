#include <unistd.h>

#include <utility>

#include "load/hub/hub_settings.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

HubSettings with_only(std::vector<std::string> variables) {
  std::vector<char*> entries(variables.size() + 1);
  std::ranges::transform(variables, entries.begin(), [](std::string& entry) { return entry.data(); });
  char** const saved = std::exchange(environ, entries.data());
  HubSettings hub = HubSettings::from_environment();
  environ = saved;
  return hub;
}

TEST(HubSettings, TheCacheIsWhereHuggingfaceHubHasIt) {
  EXPECT_EQ(with_only({"HOME=/h"}).cache, "/h/.cache/huggingface/hub");
  EXPECT_EQ(with_only({"HOME=/h", "HF_HOME=~/hf"}).cache, "/h/hf/hub");
  EXPECT_EQ(with_only({"A=/a", "B=b", "XDG_CACHE_HOME=$A/${B}/$UNSET"}).cache, "/a/b/$UNSET/huggingface/hub");
  EXPECT_EQ(with_only({"HOME=/h", "HF_HOME=/a", "HUGGINGFACE_HUB_CACHE=~/old"}).cache, "/h/old");
  EXPECT_EQ(with_only({"HF_HUB_CACHE=/new", "HUGGINGFACE_HUB_CACHE=/old"}).cache, "/new");
}

TEST(HubSettings, TokenAndOfflineFollowItsVariables) {
  const Scratch folder;
  const std::string home = "HF_HOME=" + folder.write("token", "in-file\n").parent_path().string();
  EXPECT_EQ(with_only({home}).token, "in-file");
  EXPECT_EQ(with_only({home, "HUGGING_FACE_HUB_TOKEN=old\r"}).token, "old");
  EXPECT_EQ(with_only({home, "HUGGING_FACE_HUB_TOKEN=old", "HF_TOKEN=new"}).token, "new");
  EXPECT_THAT(with_only({home, "HF_TOKEN=new", "HF_HUB_DISABLE_IMPLICIT_TOKEN=1"}).token, IsEmpty());
  EXPECT_TRUE(with_only({"TRANSFORMERS_OFFLINE=yes"}).offline);
  EXPECT_FALSE(with_only({"TRANSFORMERS_OFFLINE=1", "HF_HUB_OFFLINE=0"}).offline);
}

}  // namespace
}  // namespace mechgraph
