#include <cmath>

#include "base/memory.hpp"
#include "base/random.hpp"
#include "base/simd.hpp"
#include "base/strings.hpp"
#include "base/writing.hpp"
#include "io/csv.hpp"
#include "io/hash.hpp"
#include "io/ini.hpp"
#include "io/json_parser.hpp"
#include "io/published_paths.hpp"
#include "io/utf8.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

std::vector<std::string> settings_in(std::string_view text) {
  std::vector<std::string> found;
  for (const Assignment& entry : read_ini(Scratch().write("run.ini", text))) {
    found.push_back(entry.name + "=" + entry.value);
  }
  return found;
}

TEST(Ini, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"seed = 1\n[graph]\ntop-tokens = 5\n", "\xEF\xBB\xBFseed=1\r\n\r\n[graph]\r\ntop-tokens=5",
        "; title\nSeed: 1 # why\n [ Graph ] ; here\n\tTop_Tokens = \"5\"\n", "seed=1\rgraph.top-tokens=5\r"}) {
    EXPECT_THAT(settings_in(text), ElementsAre("seed=1", "graph.top-tokens=5")) << text;
  }
  EXPECT_THAT(refusal([] { settings_in("seed = 1\n\nwindow 3\n"); }), HasSubstr("run.ini, line 3"));
}

TEST(Ini, WritesValuesThatReadBack) {
  for (std::string value : {"a # b", " padded ", "\"quoted\"", "it's; here", "c:\\x=y"}) {
    EXPECT_THAT(settings_in(format_ini({text_option("a.b", value, "")})), ElementsAre("a.b=" + value));
  }
}

TEST(Options, CheckTheirValues) {
  Index count = 0;
  const Option integer = integer_option("n", count, 1, 5'000'000, "");
  integer.set("2e6");
  EXPECT_EQ(count, 2'000'000);
  for (const char* bad : {"0", "2.000", "1,000", "ten", "", "1e99", "99999999999999999999"}) {
    EXPECT_THAT(refusal([&] { integer.set(bad); }), HasSubstr("from 1 to 5000000")) << bad;
  }
  double share = 0;
  EXPECT_THAT(refusal([&] { number_option("x", share, 0, 1, "").set("0,5"); }), HasSubstr("decimal point"));
  EXPECT_THAT(refusal([&] { number_option("x", share, 0, 1, "").set("nan"); }), HasSubstr("from 0 to 1"));

  std::vector<std::string> chosen{"default"};
  const Option choices = choices_option("c", chosen, {"a-b", "c"}, "");
  choices.set("C, A_b");
  choices.set("c");
  EXPECT_THAT(chosen, ElementsAre("c", "a-b"));
}

TEST(Files, AnUncommittedFileLeavesNothing) {
  const Scratch folder;
  write_file(folder / "a", "old");
  {
    const AtomicFile file(folder / "a");
    std::ofstream(file.temporary()) << "half";
  }
  EXPECT_THAT(files_under(folder.path()), ElementsAre("a"));
  EXPECT_EQ(read_file(folder / "a"), "old");
}

TEST(Json, RefusesDeepNestingButNotBracketsInText) {
  EXPECT_THAT(refusal([] { parse_json(std::string(100'000, '['), "x"); }), HasSubstr("nested"));
  EXPECT_TRUE(parse_json("\"\\\"" + std::string(1000, '[') + "\"", "x").is_string());
}

TEST(Csv, TextStaysText) {
  EXPECT_EQ(csv_row({"=1+1", "-0.5", "a,\"b\"", "@x", "two\nlines"}),
            "'=1+1,-0.5,\"a,\"\"b\"\"\",'@x,\"two\nlines\"\n");
}

TEST(Utf8, EscapesOnlyWhatIsInvalid) {
  EXPECT_EQ(escape_invalid_bytes("\xE6\x97 日 \xED\xA0\x80"), "<0xE6><0x97> 日 <0xED><0xA0><0x80>");
}

TEST(Utf8, SpellsWhatHasNoGlyphAndShortensByCharacters) {
  EXPECT_EQ(printable("é\x01\xE6\xEF\xBF\xBF\xE2\x80\x8F"), "é<U+0001><0xE6><U+FFFF><U+200F>");
  EXPECT_EQ(shortened("日本語", 3), "日本語");
  EXPECT_EQ(shortened("日本語で", 3), "日本…");
}

TEST(Strings, OrderNumbersAndSuggestNames) {
  EXPECT_TRUE(natural_less("part-2", "part-10"));
  EXPECT_FALSE(natural_less("part-10", "part-002"));
  EXPECT_EQ(with_commas(1'234'567), "1,234,567");
  EXPECT_THAT(suggestion("graph.widow", {"seed", "graph.window"}), HasSubstr("graph.window"));
  EXPECT_THAT(suggestion("window", {"seed", "graph.window"}), HasSubstr("graph.window"));
  EXPECT_THAT(suggestion("zzzzzz", {"seed", "graph.window"}), IsEmpty());
}

TEST(Hash, MatchesThePublishedVector) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Random, IsKeyedAndHasTheRightMoments) {
  EXPECT_EQ(Random(1, "a", 2).bits(), Random(1, "a", 2).bits());
  for (Random other : {Random(2, "a", 1), Random(1, "b", 2), Random(1, "a", 3)}) {
    EXPECT_NE(other.bits(), Random(1, "a", 2).bits());
  }
  Random random(0, "moments");
  constexpr int draws = 100'000;
  double mean = 0;
  double variance = 0;
  for (int i = 0; i < draws; ++i) {
    mean += random.uniform() / draws;
    variance += std::pow(random.normal(), 2) / draws;
  }
  EXPECT_NEAR(mean, 0.5, 0.005);
  EXPECT_NEAR(variance, 1, 0.02);
}

TEST(Random, SkipsNormalsAsIfItHadDrawnThem) {
  const Random start(3, "skipping");
  Random drawing = start;
  for (Index drawn = 0; drawn < 100; ++drawn) EXPECT_EQ(start.after_normals(drawn).normal(), drawing.normal());
}

TEST(Simd, ExpMatchesTheLibrarys) {
  for (int i = -8600; i <= 8700; ++i) {
    const float x = 0.01F * i;
    ASSERT_NEAR(simd_exp(x) / std::exp(static_cast<double>(x)), 1, 2.4e-7) << x;
  }
  EXPECT_LT(simd_exp(-1e30F), 1e-37);
}

TEST(Simd, LogMatchesTheLibrarys) {
  for (int i = -8600; i <= 8700; ++i) {
    for (const float x : {std::exp(0.01F * i), 1 + 1e-5F * i}) {
      const double exact = std::log(static_cast<double>(x));
      ASSERT_NEAR(simd_log(x), exact, 3.6e-7 * std::abs(exact)) << x;
    }
  }
}

TEST(Ini, NamesItsLimit) {
  const Scratch folder;
  std::string comments;
  for (int i = 0; i < 256; ++i) comments += std::string(1 << 20, '#') + "\n";
  const Path file = folder.write("a.ini", comments + comments.substr(0, 1 << 21));
  EXPECT_THAT(refusal([&] { read_ini(file); }), HasSubstr("over 256 MiB, the limit of a config"));
}

TEST(Memory, TheLowestLimitOfACgroupAndItsParentsHolds) {
  const Scratch folder;
  folder.write("groups/job/memory.max", "3000\n");
  folder.write("groups/job/step/memory.max", "max\n");
  folder.write("groups/memory/job/memory.limit_in_bytes", "2000\n");
  EXPECT_EQ(cgroup_memory_limit(folder.write("version-2", "0::/job/step\n"), folder / "groups"), 3000);
  EXPECT_EQ(cgroup_memory_limit(folder.write("version-1", "5:cpu:/job\n4:memory:/job/step\n"), folder / "groups"),
            2000);
}

TEST(PublishedPaths, TellNoFolderAboveTheResults) {
  const Scratch folder;
  const Path task = folder.write("tasks/a.csv", "");
  folder.write("runs/a/config.ini", "");
  EXPECT_EQ(relative_name(task, folder / "runs/a"), "../../tasks/a.csv");
  EXPECT_EQ(located_name("../../tasks/a.csv", folder / "runs/a", "task"), task);
  EXPECT_EQ(relative_name("/home/me/a.csv", "/scratch/runs"), "./a.csv");
  EXPECT_EQ(relative_name("openai-community/gpt2", folder.path()), "openai-community/gpt2");
  EXPECT_EQ(without_folders("1/2 of /home/me/a.txt, /my data/b"), "1/2 of a.txt, b");
}

TEST(Files, AFullDiskIsNamedAndIsNoFaultOfTheInput) {
  EXPECT_THAT([] { append_to_file("/dev/full", "a"); },
              testing::Throws<std::runtime_error>(
                  AllOf(testing::Property(&std::runtime_error::what, HasSubstr("No space left")),
                        testing::Truly([](const std::runtime_error& error) {
                          return dynamic_cast<const InputError*>(&error) == nullptr;
                        }))));
}

}  // namespace
}  // namespace mechgraph
