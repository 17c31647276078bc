#include "load/text/token_names.hpp"

#include "io/utf8.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

TEST(TokenNames, WhatIsPrintedCanBeTyped) {
  const std::vector<std::string> texts{",",  "\",\"", "\n",           "\\n",    " hot",         "hot", " cold",
                                       "#1", "\x1B",  "<|im_start|>", "\u200B", "<0xF0><0x9F>", "\"",  "--"};
  const TokenNames names(texts, 20);
  for (TokenId token = 0; token < std::ssize(texts); ++token) {
    EXPECT_EQ(names.find(fmt::format("{:?}", texts[token])), token);
    EXPECT_EQ(names.find(fmt::format("#{}", token)), token);
  }
  for (const auto& [name, token] : {std::pair{" hot", 4},
                                    {"hot", 5},
                                    {"cold", 6},
                                    {"␣hot", 4},
                                    {"↵", 2},
                                    {"\n", 2},
                                    {"<U+001B>", 8},
                                    {"\\u200b", 10},
                                    {"<0xF0><0x9F>", 11},
                                    {"“--”", 13},
                                    {R"("<\|im_start\|>")", 9},
                                    {"#19", 19}})
    EXPECT_EQ(names.find(name), token) << name;
  for (const char* name : {"", "#20", "#-1", "ho"}) EXPECT_EQ(names.find(name), std::nullopt) << name;
  EXPECT_THAT(refusal([&] { names.require("colder", "an option"); }),
              AllOf(HasSubstr("an option"), HasSubstr("starts it is \" cold\"")));
}

TEST(TokenNames, ALetterIsNotTheTokenForItsByte) {
  std::vector<std::string> texts{"\n"};
  for (int byte = 0; byte < 256; ++byte) texts.push_back(escape_invalid_bytes(std::string(1, static_cast<char>(byte))));
  texts.emplace_back("A");
  const TokenNames names(texts, std::ssize(texts));
  EXPECT_EQ(names.find("A"), 257);
  EXPECT_EQ(names.find("\\n"), 0);
  EXPECT_EQ(names.find("B"), 1 + 'B');
}

}  // namespace
}  // namespace mechgraph
