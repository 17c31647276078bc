#include "features/studies/results/results.hpp"
#include "job/migrate/results.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(StoredStudy, OfLabelsGivesTheTableThatItWasStoredWith) {
  const Path studies = fixture("version-2-findings/treebank/studies");
  const std::string stored = read_file(studies / "labels.md");
  const std::string text = study_document("labels", read_result(studies / "labels.json"), studies).as_markdown();
  EXPECT_THAT(text, testing::HasSubstr(stored.substr(stored.find("| role"))));
}

}  // namespace
}  // namespace mechgraph
