#include "load/corpus/survey.hpp"

#include "base/random.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Surveys = OnAllRanks;

TEST_F(Surveys, BlocksOfAnySizeGiveTheDocumentsOfOneReading) {
  Random random(0, "lines");
  std::string lines;
  for (int i = 0; i < 60; ++i) {
    lines += fmt::format(R"({{"text": "{}"}})", std::string(1 + random.below(40), 'a'));
    lines += std::array{"\n", "\r\n", "\r", "\n\n"}.at(random.below(4));
  }
  const std::vector files{write("a.txt", "one"),
                          write("b.jsonl", lines + R"({"text": "last"})"),
                          write("c.jsonl", ""),
                          write("d.txt", lines),
                          fixture("data-sets/rows.parquet"),
                          fixture("data-sets/rows.feather")};
  const DocumentOptions options;
  std::vector<std::array<Index, 3>> expected;
  for (Index file = 0; file < std::ssize(files); ++file) {
    const auto documents = DocumentFile::open(files[file], options);
    while (const std::optional<CorpusDocument> document = documents->next(whole_file.end)) {
      expected.push_back({file, documents->position(), std::ssize(document->text)});
    }
  }
  for (const Index block_bytes : {1, 7, 100, 1 << 20}) {
    std::vector<std::array<Index, 3>> found;
    const auto keep = [&](const DocumentRecord& record) {
      found.push_back({record.extent.file, record.extent.positions.end, record.bytes});
      return true;
    };
    Survey{.visit = keep, .block_bytes = block_bytes, .ahead_records = 7}.run(comm, files, 0, options);
    EXPECT_EQ(found, expected) << block_bytes;
  }
}

TEST_F(Surveys, NamesTheFirstBadLineUnlessItStopsBefore) {
  const std::vector files{write("a.jsonl", "{\"text\": \"a\"}\n\n{\"text\": \"b\"}\nbad\nworse\n")};
  const auto survey = [&](Index wanted) {
    Survey{.visit = [&](const DocumentRecord& /*record*/) { return --wanted > 0; }, .block_bytes = 10}.run(comm, files,
                                                                                                           0, {});
  };
  EXPECT_THAT(refusal([&] { survey(3); }), HasSubstr("a.jsonl, line 4"));
  EXPECT_NO_THROW(survey(2));
}

}  // namespace
}  // namespace mechgraph
