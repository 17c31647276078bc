#include "attribute/pipeline/graph_prompts.hpp"
#include "live/model/code_spool.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

class Prompts : public testing::Test {
 protected:
  /// Each row's text, followed by its target in brackets if it has one.
  std::vector<std::string> read(const std::string& name, const std::string& content,
                                PromptFile::Text text = PromptFile::Text::prompt_on_each_line) {
    folder.write(name, content);
    DocumentOptions options;
    options.chat_template = [&](std::string_view /*where*/) -> const ChatTemplate& { return chatml; };
    std::vector<std::string> rows;
    empty_rows =
        PromptFile{.path = folder / name, .target_field = "target"}.read(options, text, [&](const PromptRow& row) {
          rows.push_back(row.document.text + (row.target.empty() ? "" : "[" + row.target + "]"));
        });
    return rows;
  }

  const Scratch folder;
  const ChatTemplate chatml{read_file(fixture("chat-templates/chatml.jinja")), {}, "a file"};
  Index empty_rows = 0;
};

TEST_F(Prompts, ATextIsTheSameInAnyContainer) {
  const auto as_written = ElementsAre("wet is ", " Lisbon", "\treturn +");
  EXPECT_THAT(read("a.txt", "\xEF\xBB\xBFwet is \r\n Lisbon\n\n\treturn +\n"), as_written);
  EXPECT_THAT(read("a.csv", "id,prompt\n1,wet is \n2, Lisbon\n3,\treturn +\n"), as_written);
  EXPECT_THAT(read("a.json", R"([{"prompt": "wet is "}, {"prompt": " Lisbon"}, {"text": "\treturn +"}])"), as_written);
  EXPECT_THAT(read("b.txt", " a\r\nb \n", PromptFile::Text::one_prompt), ElementsAre(" a\nb \n"));
}

TEST_F(Prompts, AChatEndsWhereTheAssistantSpeaksNext) {
  const std::string question = R"({"role": "user", "content": "Fruit?"})";
  const std::string opened = "<|im_start|>user\nFruit?<|im_end|>\n<|im_start|>assistant\n";
  EXPECT_THAT(read("a.jsonl", R"({"messages": [)" + question + "]}"), ElementsAre(opened));
  EXPECT_THAT(read("b.jsonl", R"({"prompt": [)" + question + "]}"), ElementsAre(opened));
  EXPECT_THAT(read("c.jsonl", R"({"messages": [)" + question + R"(, {"role": "assistant", "content": "It is"}]})"),
              ElementsAre(opened + "It is"));
}

TEST_F(Prompts, EmptyRowsAreCountedAndTargetsKeepTheirSpaces) {
  EXPECT_THAT(read("a.jsonl", R"({"prompt": null}
{"prompt": "a", "target": " dry"}
{"prompt": ""}
{"prompt": "b", "target": "\n"}
{"prompt": "c"})"),
              ElementsAre("a[ dry]", "b[\n]", "c"));
  EXPECT_EQ(empty_rows, 2);
  EXPECT_THAT(refusal([&] { read("b.jsonl", R"({"prompt": null})"); }), HasSubstr("has no prompts"));
}

TEST(Targets, ADifferenceOfTwoLogitsIsOne) {
  const TokenNames names({" dry", " wet", "-", " - "}, 4);
  const auto target = [&](const char* name) { return parse_target(name, names, "here"); };
  EXPECT_EQ(target(R"(" dry" - " wet")"), (LogitTarget{0, 1}));
  EXPECT_EQ(target("#1 - dry"), (LogitTarget{1, 0}));
  EXPECT_EQ(target(R"(" - " - -)"), (LogitTarget{3, 2}));
  EXPECT_EQ(target(" - "), LogitTarget{3});
  EXPECT_THAT(refusal([&] { target("dry - damp"); }), HasSubstr("\"damp\" is not one token"));
  EXPECT_THAT(refusal([&] { target("dry - #0"); }), HasSubstr("from itself"));
}

TEST(CodeSpool, GivesBackAllBatchesInOrder) {
  CodeSpool spool;
  SparseCodes all;
  for (FeatureId batch = 0; batch < 3; ++batch) {
    SparseCodes codes;
    for (std::size_t length = 0; length < 3; ++length) codes.push_back(std::vector(length, Activation{batch, 0.5F}));
    all.append(codes);
    spool.add(codes);
  }
  SparseCodes replayed;
  spool.replay([&](std::span<const Activation> code) { replayed.push_back(code); });
  EXPECT_EQ(replayed.offsets, all.offsets);
  EXPECT_EQ(column(replayed.values, &Activation::feature), column(all.values, &Activation::feature));
}

}  // namespace
}  // namespace mechgraph
