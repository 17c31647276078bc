#include <set>

#include "base/random.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"
#include "load/hub/repository.hpp"
#include "load/text/synthetic.hpp"
#include "load/text/tokenizer.hpp"
#include "support/files.hpp"
#include "support/random_text.hpp"

namespace mechgraph {
namespace {

class Text : public testing::Test {
 protected:
  /// By hub id or fixture.
  static Path file_of(const std::string& name) {
    if (name.ends_with(".json")) return fixture(name);
    return Repository(name, "", HubSettings::from_environment()).file("tokenizer.json");
  }
  static Tokenizer tokenizer_of(const std::string& name) { return Tokenizer(file_of(name)); }
  static Tokenizer gpt2() { return tokenizer_of("openai-community/gpt2"); }

  const Scratch own;
};

TEST_F(Text, TokenIdsEqualThoseOfTokenizers) {
  const Json cases = read_json(fixture("tokens.json"));
  const std::vector<std::string> texts = cases["texts"];
  ASSERT_EQ(cases.size(), 14U);
  for (const auto& expected : cases.items()) {
    if (expected.key() == "texts") continue;
    const Tokenizer tokenizer = tokenizer_of(expected.key());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      EXPECT_EQ(Json(tokenizer.encode(texts[i], SpecialTokens::literal)), expected.value()[i])
          << expected.key() << ": " << texts[i];
    }
  }
}

TEST_F(Text, SpecialTokensBecomeTheIdsOfTokenizers) {
  const Json cases = read_json(fixture("special-tokens.json"));
  const std::vector<std::string> texts = cases["texts"];
  ASSERT_GT(cases["tokenizers"].size(), 8U);
  for (const Json& expected : cases["tokenizers"]) {
    const std::string name = expected["name"];
    const Path file = file_of(name);
    const Tokenizer tokenizer(own.write("tokenizer.json", read_json(file).patch(expected["patch"]).dump()));
    EXPECT_EQ(tokenizer.adds_bos(), expected["adds_bos"]) << name;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      EXPECT_EQ(Json(tokenizer.encode(texts[i])), expected["ids"][i]) << name << expected["patch"] << ": " << texts[i];
    }
  }
}

TEST_F(Text, GemmaExpectsBosEvenWhereOnlyItsChatTemplateAddsIt) {
  const std::string plain = read_file(fixture("tiny-gemma2/tokenizer.json"));
  const Tokenizer gemma(own.write("tokenizer.json", replace_all(plain, R"("<s>")", R"("<bos>")")));
  EXPECT_TRUE(gemma.expects_bos() && !gemma.adds_bos());
  EXPECT_FALSE(tokenizer_of("tiny-gemma2/tokenizer.json").expects_bos());
}

TEST(Merges, ShortAndLongWordsFollowTheDefinition) {
  for (Index seed = 0; seed < 40; ++seed) {
    Random random(seed, "merges");
    const auto symbol = [&] { return static_cast<TokenId>(random.below(6)); };
    Merges merges;
    std::vector<std::array<TokenId, 3>> rules;
    for (const Index pair : random.permutation(36)) {
      if (rules.size() == 14) break;
      rules.push_back(
          {static_cast<TokenId>(pair / 6), static_cast<TokenId>(pair % 6), 6 + static_cast<TokenId>(rules.size())});
      // A merge may make a pair of a better rank.
      if (rules.size() > 7) rules.back()[1] = static_cast<TokenId>(rules.size()) - 2;
    }
    std::ranges::reverse(rules);
    for (const auto& [left, right, merged] : rules) merges.add(left, right, merged);
    std::vector<TokenId> word(seed % 2 == 0 ? 30 : 900);
    std::ranges::generate(word, symbol);
    std::vector<TokenId> expected = word;
    for (auto rule = rules.begin(); rule != rules.end();) {
      const auto pair = std::ranges::search(expected, std::span(*rule).first(2));
      if (!pair.empty()) *expected.erase(pair.begin()) = (*rule)[2];
      rule = pair.empty() ? rule + 1 : rules.begin();
    }
    merges.apply(word);
    EXPECT_EQ(word, expected) << seed;
  }
}

TEST_F(Text, TokensDecodeToTheirText) {
  Random random(0, "texts");
  for (const char* name : {"openai-community/gpt2", "tiny-gemma2/tokenizer.json", "tiny-mistral/tokenizer.json",
                           "tiny-tokenizers/llama2.json"}) {
    const Tokenizer tokenizer = tokenizer_of(name);
    for (int trial = 0; trial < 1000; ++trial) {
      const std::string text = random_text(random, 30);
      // That is an added token there, and Llama 2's normaliser puts a space after those, in `tokenizers` too.
      if (std::string_view(name).ends_with("llama2.json") && text.find("\n\n") != std::string::npos) continue;
      ASSERT_EQ(tokenizer.decode(tokenizer.encode_continuation(text)), text) << name;
    }
  }
  EXPECT_EQ(gpt2().vocabulary()[33768], "<0xE6><0x97>");
}

TEST_F(Text, AMegabyteOfOneCharacterLosesNothing) {
  for (const char* name : {"tiny-neox", "tiny-llama", "tiny-gemma2"}) {
    const Tokenizer tokenizer(fixture(name) / "tokenizer.json");
    for (const char c : {'a', ' ', '\n'}) {
      const std::string text = std::string(1 << 20, c) + "x";
      EXPECT_TRUE(tokenizer.decode(tokenizer.encode(text)) == text) << name;
    }
  }
}

TEST_F(Text, ASpecialTokenJustPastTheModelsVocabularyIsPlainText) {
  Json file = read_json(fixture("tiny-gemma2/tokenizer.json"));
  const Tokenizer plain(fixture("tiny-gemma2/tokenizer.json"));
  file["added_tokens"].push_back({{"id", plain.size()}, {"content", "<image_soft_token>"}, {"special", true}});
  const Path path = own.write("tokenizer.json", file.dump());
  EXPECT_EQ(Tokenizer(path, plain.size()).encode("<image_soft_token>"), plain.encode("<image_soft_token>"));
  EXPECT_THAT(Tokenizer(path).encode("<image_soft_token>"), ElementsAre(plain.size()));
}

TEST_F(Text, AnUnknownTokenizerIsRefusedByName) {
  const auto with = [&](const std::string& pointer, const Json& value) {
    Json file = read_json(fixture("tiny-qwen3/tokenizer.json"));
    file[Json::json_pointer(pointer)] = value;
    return refusal([&] { Tokenizer(own.write("tokenizer.json", file.dump())); });
  };
  EXPECT_THAT(with("/model/type", "Unigram"), HasSubstr("Unigram"));
  EXPECT_THAT(with("/normalizer/type", "Lowercase"), HasSubstr("Lowercase"));
  EXPECT_THAT(with("/pre_tokenizer/pretokenizers/0/behavior", "Contiguous"), HasSubstr("Contiguous"));
  EXPECT_THAT(with("/pre_tokenizer/pretokenizers/0/pattern/Regex", "a{1,3}+"), HasSubstr("counted"));
}

TEST_F(Text, TheSyntheticCorpusIsVariedAndFixed) {
  const Tokenizer tokenizer = gpt2();
  const SyntheticText corpus("mixed", 42);
  std::set<TokenId> distinct_tokens;
  std::set<std::string> distinct_texts;
  std::set<std::string> registers;
  Hasher hasher;
  Index documents = 0;
  for (Index tokens = 0; tokens < 78'749; ++documents) {
    const SyntheticText::CorpusDocument document = corpus.document(documents);
    const std::vector<TokenId> ids = tokenizer.encode(document.text);
    tokens += std::ssize(ids);
    distinct_tokens.insert(ids.begin(), ids.end());
    distinct_texts.insert(document.text);
    registers.insert(document.register_name);
    hasher.add(document.text);
  }
  EXPECT_GE(distinct_tokens.size(), 3000U);
  EXPECT_GT(distinct_texts.size(), 0.95 * documents);
  EXPECT_EQ(registers.size(), 13U);
  EXPECT_NE(SyntheticText("mixed", 1).document(0).text, corpus.document(0).text);
  // Results that users have stored depend on this text, on every platform.
  EXPECT_EQ(hasher.finish().substr(0, 16), "d1a9be34669b6302");
}

}  // namespace
}  // namespace mechgraph
