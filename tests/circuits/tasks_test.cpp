#include <map>
#include <ranges>

#include "circuits/tasks/task.hpp"
#include "load/models/pretrained.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

Index total(const std::map<std::string, Index>& counts) {
  Index sum = 0;
  for (const auto& entry : counts) sum += entry.second;
  return sum;
}

class Tasks : public testing::Test {
 protected:
  static const Tokenizer& gpt2() {
    static const Tokenizer tokenizer(locate_tokenizer({}, HubSettings::from_environment()));
    return tokenizer;
  }
  static Task task(const TaskSettings& settings) { return {settings, gpt2(), 50256, 1024}; }
  static std::vector<bool> pass_all(Prompts prompts) {
    std::vector<bool> passed(prompts.size(), true);
    return passed;
  }
  std::vector<Prompt> read(const std::string& name, std::string_view content) const {
    return task({.name = folder.write(name, content), .prepend_bos = false}).prompts(Split::all, pass_all);
  }

  const Scratch folder;
};

TEST_F(Tasks, GreaterThanWantsEachLaterYearAndCorruptsOnlyTheStart) {
  const Task built = task({.name = "greater-than", .test_size = 200});
  for (const Prompt& prompt : built.prompts(Split::test, pass_all)) {
    ASSERT_EQ(prompt.tokens.size(), 12U);
    const int year = std::stoi(gpt2().decode(std::span(prompt.tokens).subspan(7, 1)));
    EXPECT_EQ(std::ssize(prompt.good), 99 - year);
    EXPECT_EQ(std::stoi(gpt2().decode(std::span(prompt.good).first(1))), year + 1);
    EXPECT_EQ(std::ssize(prompt.bad), year + 1);
    EXPECT_EQ(prompt.tokens[6], prompt.tokens[11]);
    std::vector<TokenId> corrupt = prompt.tokens;
    corrupt[7] = gpt2().encode("01").front();
    EXPECT_EQ(prompt.corrupt, corrupt);
  }
  const Tokenizer tiny(locate_tokenizer({fixture("tiny-gpt2")}, {}));
  EXPECT_THAT([&] { Task({.name = "greater-than"}, tiny, 0, 64); },
              testing::ThrowsMessage<InputError>(HasSubstr("writes a year such as 1732")));
}

TEST_F(Tasks, BuiltInSplitsShareNoPromptAndHaveCorruptOnes) {
  std::map<std::vector<TokenId>, Split> seen;
  for (const char* name : {"ioi", "ioi-abba", "ioi-baba", "docstring", "greater-than", "aga", "ana", "dna", "dna-i",
                           "dna-a", "dna-ia", "blimp"}) {
    const Task built = task({.name = name, .train_size = 400, .validation_size = 50, .test_size = 100});
    for (const auto& [split, size] : {std::pair{Split::train, 400}, {Split::validation, 50}, {Split::test, 100}}) {
      std::vector<Prompt> prompts = built.prompts(split, pass_all);
      EXPECT_EQ(std::ssize(prompts), size) << name;
      if (split == Split::train) std::ranges::copy(built.with_twins(prompts), std::back_inserter(prompts));
      for (const Prompt& prompt : prompts) {
        ASSERT_EQ(seen.try_emplace(prompt.tokens, split).first->second, split) << name;
        ASSERT_EQ(prompt.corrupt.size(), prompt.tokens.size()) << name;
      }
    }
  }
}

TEST_F(Tasks, RenamingChangesOnlyTheNamesAndSwappingOnlyTheAnswers) {
  const Task ioi = task({.name = "ioi", .train_size = 50});
  const std::vector<Prompt> usual = ioi.prompts(Split::train, pass_all);
  const std::vector<Prompt> renamed = ioi.renamed(usual, 1);
  const std::vector<Prompt> swapped =
      task({.name = "ioi", .swap_answers = true, .train_size = 50}).prompts(Split::train, pass_all);
  EXPECT_NE(renamed, usual);
  EXPECT_NE(renamed, ioi.renamed(usual, 2));
  for (std::size_t i = 0; i < usual.size(); ++i) {
    const Prompt& old = usual[i];
    std::vector<TokenId> expected = old.tokens;
    for (TokenId& token : expected) {
      if (token == old.good[0] || token == old.bad[0])
        token = (token == old.good[0] ? renamed[i].good : renamed[i].bad)[0];
    }
    EXPECT_EQ(renamed[i].tokens, expected);
    EXPECT_EQ(swapped[i], (Prompt{old.tokens, old.corrupt, old.bad, old.good}));
  }
}

TEST_F(Tasks, MibsIoiFlipsTheSubjectsSecondMentionAndKeepsAllPrompts) {
  const auto fail_all = [](Prompts prompts) { return std::vector(prompts.size(), false); };
  const std::vector<Prompt> prompts = task({.name = "ioi-mib", .test_size = 50}).prompts(Split::test, fail_all);
  ASSERT_EQ(prompts.size(), 50U);
  for (const Prompt& prompt : prompts) {
    EXPECT_EQ(prompt.tokens.front(), 50256);
    std::vector<TokenId> flipped = prompt.tokens;
    *std::ranges::find(flipped | std::views::reverse, prompt.bad[0]) = prompt.good[0];
    EXPECT_EQ(prompt.corrupt, flipped);
  }
}

TEST_F(Tasks, ATwinIsAnItemOfTheTaskWithTheOtherAnswer) {
  for (const std::string name : {"ioi", "ioi-abba", "ioi-baba", "ioi-mib", "docstring"}) {
    const Task built = task({.name = name, .train_size = 100});
    const std::vector<Prompt> paired = built.with_twins(built.prompts(Split::train, pass_all));
    EXPECT_THAT(paired.size(), AllOf(testing::Gt(100U), testing::Lt(180U))) << name;
    for (std::size_t i = 0; i < paired.size(); i += 2) {
      const Prompt& twin = paired[i + 1];
      EXPECT_EQ(std::tie(twin.good, twin.bad), std::tie(paired[i].bad, paired[i].good));
      // In all these tasks the good answer is named once, and the bad one twice.
      EXPECT_EQ(std::ranges::count(twin.tokens, twin.good[0]), 1) << name;
      EXPECT_EQ(std::ranges::count(twin.tokens, twin.bad[0]), 2) << name;
      if (name == "ioi-mib") {
        EXPECT_EQ(twin.corrupt, paired[i].tokens);
      } else if (name != "ioi") {
        EXPECT_EQ(std::ranges::find(twin.tokens, twin.good[0]) < std::ranges::find(twin.tokens, twin.bad[0]),
                  name == "ioi-abba");
      }
    }
  }
  EXPECT_THAT(task({"ana"}).with_twins(task({"ana"}).prompts(Split::train, pass_all)), testing::IsEmpty());
}

TEST_F(Tasks, BlimpDropsThePairsThatBeginAlike) {
  for (const auto& [name, dropped] :
       {std::pair{"aga", 0}, {"ana", 0}, {"dna", 51}, {"dna-i", 190}, {"dna-a", 50}, {"dna-ia", 202}}) {
    EXPECT_EQ(total(task({name}).dropped(false)), dropped) << name;
  }
  const Prompt first = task({"AGA"}).prompts(Split::all, pass_all).front();
  EXPECT_EQ(gpt2().decode(first.tokens) + gpt2().decode(first.good) + gpt2().decode(first.bad),
            "Katherine can't help herself himself");
}

TEST_F(Tasks, IoiHasItsOrdersAndKeepsWhatTheModelPasses) {
  const auto only_short = [](Prompts prompts) {
    std::vector<bool> passed;
    for (const Prompt& prompt : prompts) passed.push_back(prompt.tokens.size() < 18);
    return passed;
  };
  for (const bool abba : {true, false}) {
    const auto prompts =
        task({.name = abba ? "ioi-abba" : "ioi-baba", .test_size = 50}).prompts(Split::test, only_short);
    ASSERT_EQ(prompts.size(), 50U);
    for (const Prompt& prompt : prompts) {
      EXPECT_LT(prompt.tokens.size(), 18U);
      EXPECT_EQ(std::ranges::count(prompt.tokens, prompt.bad[0]), 2);
      EXPECT_EQ(std::ranges::find(prompt.tokens, prompt.good[0]) < std::ranges::find(prompt.tokens, prompt.bad[0]),
                abba);
      EXPECT_EQ(std::ranges::count(prompt.corrupt, prompt.good[0]), 0);
    }
  }
}

TEST_F(Tasks, EveryFormatOfAFileGivesTheSamePrompts) {
  const std::vector<Prompt> expected{{gpt2().encode("Yes, \"he\" is"), gpt2().encode("No, \"she\" is"), {257}, {262}},
                                     {gpt2().encode("A\nB"), gpt2().encode("C\nD"), {262}, {257}}};
  const std::string first =
      R"({"prompt": "Yes, \"he\" is", "corrupt": "No, \"she\" is", "good": " a", "bad": [" the"]})";
  const std::string second = R"({"clean": "A\nB", "corrupt": "C\nD", "answers": [" the"], "wrong_answers": [" a"]})";
  EXPECT_EQ(read("a.jsonl", first + "\r\n\r\n" + second), expected);
  EXPECT_EQ(read("b.json", "{\n\"prompts\": [" + first + ",\n" + second + "]}"), expected);
  EXPECT_EQ(read("c.csv",
                 "prompt,corrupt,good,bad\n\"Yes, \"\"he\"\" is\",\"No, \"\"she\"\" is\", a,\"[\"\" "
                 "the\"\"]\"\n\"A\nB\",\"C\nD\", the, a\n"),
            expected);
  EXPECT_EQ(read("d.csv",
                 "\xEF\xBB\xBFMy task\r\n\r\n;Clean;Corrupted;correct_idx;incorrect_idx\r\n0;Yes, \"he\" is;No, "
                 "\"she\" is;257;262\r\n"
                 ";;;;\r\n1;\"A\r\nB\";\"C\r\nD\";262;257\r\n"),
            expected);
}

TEST_F(Tasks, ASpaceThatEndsThePromptMovesToTheAnswers) {
  const std::vector<Prompt> clean = read("a.csv", "prompt,corrupt,good,bad\nThe keys,The key, are, is\n");
  EXPECT_EQ(read("b.csv", "prompt,corrupt,good,bad\nThe keys ,The key ,are,is\n"), clean);
  EXPECT_EQ(read("c.csv", "prompt,corrupt,good,bad\nThe keys ,The key , are, is\n"), clean);
  EXPECT_EQ(gpt2().decode(read("d.csv", "prompt,good,bad\nx=,y,z\n").front().good), "y");
}

TEST_F(Tasks, AnAnswerThatWouldContinueTheLastWordMustBeAnId) {
  EXPECT_THAT(refusal([&] { read("a.csv", "prompt,good,bad\nThe keys,are, is\n"); }),
              AllOf(HasSubstr("line 2"), HasSubstr("\"are\" would continue the prompt's last word")));
  EXPECT_THAT(refusal([&] { read("b.csv", "prompt,good,bad\nThe keys,  are, is\n"); }), HasSubstr("two spaces"));
  EXPECT_EQ(gpt2().decode(read("c.csv", "clean,correct_idx,incorrect_idx\nThe key,82,13\n").front().good), "s");
}

TEST_F(Tasks, NoAnswerIsScoredByTheSpaceBeforeItsDigits) {
  const Tokenizer smol(locate_tokenizer({"HuggingFaceTB/SmolLM2-135M"}, HubSettings::from_environment()));
  const Task digits({folder.write("a.csv", "prompt,corrupt,good,bad\n1 + 2 =,2 + 2 =, 3, 4\nIt is,He is, 7, nine\n")},
                    smol, 0, 64);
  const std::vector<Prompt> prompts = digits.prompts(Split::all, pass_all);
  ASSERT_EQ(prompts.size(), 1U);
  EXPECT_EQ(prompts[0], (Prompt{smol.encode("1 + 2 = "), smol.encode("2 + 2 = "), smol.encode("3"), smol.encode("4")}));
  EXPECT_THAT(digits.dropped(false), ElementsAre(testing::Pair(HasSubstr("white space"), 1)));
}

TEST_F(Tasks, ACorruptPromptOfAnotherLengthCostsItsItemOnlyUnderInterchange) {
  const Task unequal = task(
      {folder.write("a.csv", "prompt,corrupt,good,bad\nThe cat,The cats, was, were\nThe ox,The oxen, was, were\n")});
  EXPECT_EQ(unequal.prompts(Split::all, pass_all).size(), 2U);
  EXPECT_THAT(unequal.dropped(false), IsEmpty());
  EXPECT_THAT(unequal.dropped(true), ElementsAre(testing::Pair(HasSubstr("corrupt prompt"), 1)));
}

TEST_F(Tasks, TheLayoutOfFeatureCircuitsIsRead) {
  EXPECT_EQ(
      read(
          "a.json",
          R"({"clean_prefix": "A cat", "patch_prefix": "Two cats", "clean_answer": " was", "patch_answer": " were", "case": "one"})"),
      read("b.csv", "prompt,corrupt,good,bad\nA cat,Two cats, was, were\n"));
}

TEST_F(Tasks, TheLayoutsOfTheEapIgPaperAreRead) {
  const std::vector<Prompt> expected{{gpt2().encode("The nurse said"), gpt2().encode("The man said"), {673}, {339}}};
  for (const char* columns : {"clean_answer_idx,corrupted_answer_idx", "country_idx,corrupted_country_idx"})
    EXPECT_EQ(read("a.csv", fmt::format("clean,corrupted,{}\nThe nurse said,The man said,673,339\n", columns)),
              expected);
  EXPECT_EQ(read("b.csv",
                 "clean,answers,answers_idx,corrupted,corrupted_answers,corrupted_answers_idx\n"
                 "The nurse said,['she'],[673],The man said,['he'],[339]\n"),
            expected);
  EXPECT_EQ(task({folder / "b.csv"}).answers_as_read(), R"(" she" against " he")");
}

TEST_F(Tasks, InGreaterThanEveryLaterYearIsGood) {
  const Prompt prompt = read("a.csv", "clean,corrupted,correct_idx\nFrom 1707 to 17,From 1701 to 17,7\n").front();
  EXPECT_EQ(gpt2().decode(prompt.bad), "0001020304050607");
  EXPECT_EQ(prompt.good.size(), 92U);
  EXPECT_EQ(gpt2().decode(std::vector{prompt.good.front(), prompt.good.back()}), "0899");
  // Here the number is no year of the prompt.
  EXPECT_THAT(refusal([&] { read("b.csv", "clean,correct_idx\nIt is,20\n"); }), HasSubstr("--task.bad-field"));
}

TEST_F(Tasks, AnyFieldsCanBeNamed) {
  const std::vector<Prompt> expected = read("a.csv", "prompt,corrupt,good,bad\nA cat,Two cats, was, were\n");
  const auto named = [&](std::string_view content, const TaskFields& fields) {
    return task({.name = folder.write("b", content), .fields = fields}).prompts(Split::all, pass_all);
  };
  EXPECT_EQ(named("Text,corrupt,hard,yes,no_idx\nA cat,No cats,Two cats, was,547\n", {"text", "hard", "yes", "no_idx"}),
            expected);
  EXPECT_EQ(named(R"({"prompt": "A cat", "corrupt": "Two cats", "bad": " was", "good": " were"})",
                  {.good = "bad", .bad = "good"}),
            expected);
  EXPECT_THAT(refusal([&] { named("prompt,good,bad\nA, b, c\n", {.corrupt = "hard"}); }),
              HasSubstr("has no field hard"));
}

TEST_F(Tasks, ASpaceAfterEachCommaIsPadding) {
  EXPECT_EQ(
      read("a.csv", "prompt, corrupt, good, bad\nThe sum 1+3=, The sum 2+3=, 4, 5\nA cat, \"Two cats\", was, were\n"),
      read("b.csv", "prompt,corrupt,good,bad\nThe sum 1+3=,The sum 2+3=,4,5\nA cat,Two cats, was, were\n"));
}

TEST_F(Tasks, NameWhatIsWrongWithAFile) {
  const auto fault = [&](std::string_view content) { return refusal([&] { read("t.csv", content); }); };
  EXPECT_THAT(fault(R"({"question": "A", "reply": " b"})"),
              AllOf(HasSubstr("has the fields question, reply"), HasSubstr("clean_prefix")));
  EXPECT_THAT(fault("# mine\n{\"prompt\": \"A\", \"good\": \" b\", \"bad\": \" c\"}\n"),
              AllOf(HasSubstr("line 1 is not JSON"), HasSubstr("comment")));
  EXPECT_THAT(fault(R"({"sentence_good": "A b c.", "sentence_bad": "A d c.", "one_prefix_method": false})"),
              HasSubstr("one_prefix_method is false"));
  EXPECT_THAT(fault("prompt,good,bad\nA b, c, c d\n"), HasSubstr("no usable item"));
  EXPECT_THAT(fault(""), HasSubstr("no usable item"));
  EXPECT_THAT(fault("prompt,good,bad\nYes, it is, a, b\n"), HasSubstr("more cells"));
  EXPECT_THAT(fault("prompt,good,bad\n\"A, b, c\n"), HasSubstr("never closed"));
  EXPECT_THAT(fault("prompt,good\nA, b\n"), HasSubstr("\"bad\" is missing"));
  EXPECT_THAT(fault("clean,correct_idx,incorrect_idx\nA,1,60000\n"), HasSubstr("no token 60000"));
  EXPECT_THAT(fault("a,b\n1,2\n"), HasSubstr("no header"));
  EXPECT_THAT(refusal([] { task({"ioo"}); }), HasSubstr("ioi-abba"));
}

}  // namespace
}  // namespace mechgraph
