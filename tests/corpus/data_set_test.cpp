#include <fmt/ranges.h>
#include <numeric>
#include <thread>
#include "corpus/corpora.hpp"
#include "io/npz.hpp"

namespace mechgraph {
namespace {

using Ids = std::vector<TokenId>;

TEST_F(Corpora, WhatDatasetsSavesIsRead) {
  model.name = write("chat/chat_template.jinja", read_file(fixture("chat-templates/chatml.jinja"))).parent_path();
  for (const char* name : {"data-sets/saved", "data-sets/rows.parquet", "data-sets/rows.feather"}) {
    for (const char* field : {"auto", "Page.Body"}) {
      EXPECT_THAT(documents_in(fixture(name), {.text_field = field}), ElementsAre("one", "two é", "three")) << name;
      EXPECT_EQ(counted(fixture(name), "skipped_texts", {.text_field = field}), 1);
    }
    EXPECT_THAT(ids_in(fixture(name), {.text_field = "input_ids"}), ElementsAre(Ids{11, 12}, Ids{13}, Ids{14}));
    EXPECT_EQ(documents_in(fixture(name), {.text_field = "messages"}).back(), "<|im_start|>user\nthree<|im_end|>\n");
    EXPECT_THAT(refusal([&] { corpus_of(fixture(name), {.text_field = "body"}); }), HasSubstr("\"page.body\""));
    EXPECT_THAT(refusal([&] { corpus_of(fixture(name), {.text_field = "id"}); }),
                HasSubstr("row 1, column id: a document must be"));
  }
}

// Arrow reads a footer on a thread of its own, which may let go of the bytes only after the file is closed.
TEST(ColumnarFiles, MayBeClosedAsSoonAsTheyAreOpen) {
  const DocumentOptions options;
  // With more readers than cores, that thread is often interrupted.
  std::vector<std::jthread> readers(16);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      for (int trial = 0; trial < 500; ++trial) {
        EXPECT_TRUE(DocumentFile::open(fixture("data-sets/rows.feather"), options)->is_packed());
        const std::vector reused(8, std::string(200 + trial % 200, 'x'));
      }
    });
  }
}

TEST_F(Corpora, WhatDescribesADataSetIsNoDocument) {
  write("set/README.md", "---\nlicense: mit\n---\nA card.");
  write("set/LICENSE", "A licence.");
  write("set/data/train.jsonl", "\"one\"\n\"two\"\n");
  EXPECT_THAT(documents_in(shared / "set"), ElementsAre("one", "two"));
  write("set/dataset_info.json", "{\n\"description\": \"\"\n}");
  write("set/set.py", "import datasets");
  EXPECT_THAT(documents_in(shared / "set"), ElementsAre("one", "two"));
  EXPECT_EQ(counted(shared / "set", "descriptions"), 4);
  EXPECT_THAT(documents_in(shared / "set/LICENSE"), ElementsAre("A licence."));

  write("notes/README.md", "A note.");
  write("notes/b.py", "pass");
  EXPECT_THAT(documents_in(shared / "notes"), ElementsAre("A note.", "pass"));
}

TEST_F(Corpora, AFileThatIsNamedTwiceIsReadOnce) {
  const Path file = write("texts/a.txt", "one");
  write("texts/b.txt", "one");
  const CorpusSettings more{.paths = {shared / "texts/../texts", shared / "texts/*.txt"}};
  EXPECT_THAT(documents_in(file, more), ElementsAre("one", "one"));
  EXPECT_EQ(counted(file, "repeated_files", more), 3);
}

TEST_F(Corpora, APointerOfGitLfsIsRefusedByName) {
  for (const char* name : {"a.txt", "a.parquet", "a.jsonl.gz"}) {
    EXPECT_THAT(fault(name, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"),
                AllOf(HasSubstr(name), HasSubstr("git lfs pull")));
  }
}

TEST_F(Corpora, JsonAsPythonWritesItIsMendedAndCounted) {
  const std::vector<std::string> records{R"({"text": "one", "score": NaN})",
                                         R"({"text": "cut \ud83d", "a": -Infinity})", R"({"text": "\ufffd \udc00x"})",
                                         R"({"text": "whole \ufffd"})", R"({"text": NaN})"};
  for (const Path& file : {write("a.jsonl", fmt::to_string(fmt::join(records, "\n"))),
                           write("a.json", fmt::format("[{}]", fmt::join(records, ",\n")))}) {
    EXPECT_THAT(documents_in(file), ElementsAre("one", "cut \uFFFD", "\uFFFD \uFFFDx", "whole \uFFFD"));
    EXPECT_EQ(counted(file, "mended_texts"), 2);
    EXPECT_EQ(counted(file, "skipped_texts"), 1);
  }
}

TEST_F(Corpora, TheItemsOfALongArrayAreFoundAgainFromAnyShard) {
  std::string array = "[";
  for (Index i = 0; i < 3000; ++i)
    array += fmt::format("\"{}\"{},", std::string(1 + i % 150, 'e'), std::string(i % 400, ' '));
  EXPECT_EQ(documents_in(write("a.json", array + "\"last\"]")).size(), 3001U);
}

TEST_F(Corpora, ANamedFieldIsObeyedOrRefused) {
  const Path file = write("a.jsonl", R"({"page": {"body": "one"}, "text": "no"})"
                                     "\n"
                                     R"({"page": null})"
                                     "\n"
                                     R"({"page.body": "two"})");
  EXPECT_THAT(documents_in(file, {.text_field = "page.body"}), ElementsAre("one", "two"));
  for (const char* field : {"text", "body"}) {
    EXPECT_THAT(fault("b.jsonl", R"({"input_ids": [1]})", {.text_field = field}), HasSubstr("there is no field"));
  }
  EXPECT_THAT(fault("c.txt", "plain", {.text_field = "body"}), HasSubstr("have no fields"));
  EXPECT_THAT(fault("d.jsonl", "\"plain\"", {.text_field = "body"}), HasSubstr("have no fields"));
}

TEST_F(Corpora, PaddingIsLeftOutAndCounted) {
  const Path file = write("a.jsonl", R"({"input_ids": [11.0, 12, 397, 397], "attention_mask": [1, 1, 0, 0],})"
                                     "\n"
                                     R"({"input_ids": [[-1, 21]], "attention_mask": [[false, true]]})"
                                     "\n"
                                     R"({"tokens": [0, 0, 31, 31, 0, 0, 0]})"
                                     "\n"
                                     R"({"input_ids": "[5, 6]", "attention_mask": [0, 0]})");
  EXPECT_THAT(ids_in(file), ElementsAre(Ids{11, 12}, Ids{21}, Ids{31, 31}));
  EXPECT_EQ(counted(file, "padding_tokens"), 10);
  EXPECT_THAT(ids_in(write("a.csv", "Input Ids;Attention Mask\n[7, 8];[1, 0]\n")), ElementsAre(Ids{7}));
  EXPECT_THAT(fault("b.jsonl", R"({"input_ids": [1, 2], "attention_mask": [1]})"), HasSubstr("line 1: attention_mask"));
  EXPECT_THAT(fault("b.csv", "input_ids\n[1 2 ... 9]\n"), HasSubstr("line 2: input_ids must be a list"));
}

TEST_F(Corpora, BareIdsAreReadByTheirTypeAndNeverAsText) {
  Ids ids(49);
  std::iota(ids.begin(), ids.end(), 11);
  const auto bytes_of = [](const auto& values) {
    return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
  };
  const std::string narrow = bytes_of(std::vector<std::uint16_t>(ids.begin(), ids.end()));
  EXPECT_THAT(fault("a.bin", narrow), HasSubstr("--corpus.token-type uint16"));
  EXPECT_THAT(ids_in(shared / "a.bin", {.token_type = "uint16"}), ElementsAre(ids));
  EXPECT_THAT(fault("b.bin", bytes_of(ids), {.token_type = "uint16"}), HasSubstr("wider"));
  EXPECT_THAT(ids_in(shared / "b.bin", {.token_type = "int32"}), ElementsAre(ids));
  EXPECT_THAT(fault("c.bin", narrow + "x", {.token_type = "uint16"}), HasSubstr("ends within an id"));
  EXPECT_THAT(fault("d.txt", fmt::to_string(fmt::join(ids, " "))), HasSubstr("--corpus.token-type text"));
  EXPECT_THAT(ids_in(shared / "d.txt", {.token_type = "text"}), ElementsAre(ids));
  EXPECT_THAT(ids_in(write("e.txt", Json(ids).dump())), ElementsAre(ids));
  EXPECT_THAT(documents_in(write("f.txt", "[1, 2]\nare two notes")), ElementsAre("[1, 2]\nare two notes"));
}

TEST_F(Corpora, AnEndMarkerEndsADocumentUnlessItIsOnlyMentioned) {
  const std::string text = "one\n<|endoftext|>two\n<|endoftext|>\n";
  const Path file = write("a.txt", text);
  EXPECT_THAT(documents_in(file), ElementsAre("one\n", "two\n"));
  EXPECT_THAT(ids_in(file, {.special_tokens = "literal"}), ElementsAre(tiny.encode(text, SpecialTokens::literal)));
  EXPECT_NE(corpus_of(file).fingerprint(), corpus_of(file, {.special_tokens = "literal"}).fingerprint());
}

TEST_F(Corpora, ARowOfIdsStaysWholeAndAStreamIsParted) {
  const Ids ids{0, 5, 6, 0, 7};
  const Path row = write("a.jsonl", Json(ids).dump());
  const Path stream = write("a.npy", npy_vector(ids));
  EXPECT_THAT(ids_in(row), ElementsAre(Ids{5, 6, 0, 7}));
  EXPECT_THAT(corpus_of(row).markers().inner_starts(Ids{5, 6, 0, 7}), ElementsAre(3));
  EXPECT_THAT(ids_in(stream), ElementsAre(Ids{5, 6}, Ids{7}));
  EXPECT_NE(corpus_of(row).fingerprint(), corpus_of(stream).fingerprint());
  model.prepends_bos = false;
  EXPECT_THAT(ids_in(row), ElementsAre(ids));
}

TEST_F(Corpora, AChatThatCannotBeWrittenIsRefusedWithItsCause) {
  const std::string chat = R"({"messages": [{"role": "user", "content": "a"}]})";
  EXPECT_THAT(fault("a.jsonl", chat), AllOf(HasSubstr("a.jsonl, line 1"), HasSubstr("has no chat template")));
  model.name = write("chat/tokenizer_config.json", R"({"chat_template": "{{ messages }}"})").parent_path();
  EXPECT_THAT(fault("a.jsonl", chat), AllOf(HasSubstr("tokenizer_config.json"), HasSubstr("apply_chat_template")));
  write("chat/chat_template.jinja", read_file(fixture("chat-templates/chatml.jinja")));
  EXPECT_EQ(ids_in(write("b.jsonl", R"({"conversations": [{"from": "human", "value": "a"}]})")),
            ids_in(shared / "a.jsonl"));
  EXPECT_EQ(ids_in(write("c.jsonl", R"([{"role": "user", "content": [{"type": "text", "text": "a"}]}])")),
            ids_in(shared / "a.jsonl"));
  EXPECT_THAT(fault("a.jsonl", chat, {.special_tokens = "literal"}), HasSubstr("must be parsed"));
  EXPECT_THAT(fault("d.jsonl", R"({"messages": [{"role": "tool", "content": "a"}]})"),
              HasSubstr("line 1, message 1: \"role\""));
  EXPECT_THAT(fault("d.jsonl", R"({"messages": [{"role": "user", "content": "a"}], "tools": [{}]})"),
              HasSubstr("has tools"));
}

}  // namespace
}  // namespace mechgraph
