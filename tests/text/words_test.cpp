#include "load/text/words.hpp"

#include "io/utf8.hpp"
#include "load/text/span_finder.hpp"
#include "support/files.hpp"
#include "support/random_text.hpp"

namespace mechgraph {
namespace {

std::string word_around(const std::string& text, const std::string& token) {
  const auto first = static_cast<Index>(text.find(token));
  return word_at(text, {first, first + std::ssize(token)});
}

TEST(Words, AreWholeWhereATokenIsAPieceOrAByte) {
  EXPECT_EQ(word_around("das Wetter ist", "et"), "Wetter");
  EXPECT_EQ(word_around("ist für die", "\xBC"), "für");
  EXPECT_EQ(word_around("I don't know", " don"), "don't");
  EXPECT_EQ(word_around("x = 'a_b1'", "_"), "a_b1");
  EXPECT_EQ(word_around("を設定する", "\xA8"), "設定");
  EXPECT_EQ(word_around("のパッケージを", "ケ"), "パッケージ");
  EXPECT_EQ(word_around("f(x) ):\n\tpass", " ):\n\t"), "):↵⇥");
  EXPECT_EQ(word_around("a  b", " "), "␣");
  EXPECT_EQ(word_around("a \xE6", "\xE6"), "");
}

TEST(Words, ArePrintableInAnyPieceOfAnyText) {
  Random random(0, "words");
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string text = ("ab" + random_text(random, 12) + "\x1b日").substr(random.below(5));
    const Index first = random.below(std::ssize(text));
    const std::string word = word_at(text, {first, first + random.below(std::ssize(text) - first + 1)});
    EXPECT_TRUE(is_utf8(word));
    EXPECT_EQ(printable(word), word);
  }
}

std::vector<std::string> spans_in(const std::string& text, SpanFinder finder) {
  std::vector<std::string> spans;
  for (const Range span : finder.find(text)) spans.push_back(text.substr(span.begin, span.size()));
  return spans;
}

TEST(Spans, APhraseIsWholeWordsAndAPatternAnyPartOrItsGroup) {
  EXPECT_EQ(spans_in("the other the, The (the) bathe", SpanFinder::of_phrase("the")).size(), 3U);
  EXPECT_EQ(spans_in("a.b(c) axb", SpanFinder::of_phrase("a.b(")).size(), 1U);
  EXPECT_EQ(spans_in("を設定する", SpanFinder::of_phrase("設定")).size(), 1U);
  EXPECT_THAT(spans_in("\xFF für 12", SpanFinder::of_pattern(R"(\w*)")), ElementsAre("für", "12"));
  EXPECT_THAT(spans_in(R"(f("a", "", b, "c d"))", SpanFinder::of_pattern(R"re("(?<span>[^"]*)")re")),
              ElementsAre("a", "c d"));
  EXPECT_THAT(refusal([] { SpanFinder::of_pattern("a(b"); }), HasSubstr("at its byte 3"));
  EXPECT_THAT(refusal([] { SpanFinder::of_pattern(std::string(4097, 'a')); }), HasSubstr("4,096 bytes"));
}

TEST(Spans, APatternThatBacktracksWithoutEndIsRefused) {
  const std::string text = std::string(200'000, 'a') + "!";
  for (const char* pattern :
       {"(a+)+$", "(a|aa)*$", R"((?=(a*))\1a*\d)", R"((*NO_JIT)(*LIMIT_MATCH=4000000000)(\w*)*$\d)"})
    EXPECT_THAT(refusal([&] { SpanFinder::of_pattern(pattern).find(text); }), HasSubstr("backtracks")) << pattern;
  EXPECT_EQ(spans_in(text, SpanFinder::of_pattern(R"(\w+!)")).size(), 1U);
}

}  // namespace
}  // namespace mechgraph
