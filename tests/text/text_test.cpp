#include <set>

#include "base/hash.hpp"
#include "hub/repository.hpp"
#include "support/ranks.hpp"
#include "text/token_stream.hpp"

namespace mechgraph {
namespace {

class Text : public OnAllRanks {
 protected:
  Tokenizer gpt2() const {
    return Tokenizer(comm.root_first([] {
      return Repository("openai-community/gpt2", "", HubSettings::from_environment()).file("tokenizer.json");
    }));
  }

  std::vector<std::string> documents_in(const Path& path) const {
    const Corpus corpus(comm, {.paths = {path}}, tiny);
    std::vector<std::string> documents;
    for (Index shard = 0; shard < corpus.shard_count(); ++shard) {
      std::ranges::move(corpus.read_shard(shard), std::back_inserter(documents));
    }
    return documents;
  }

  /// Of all ranks.
  Ragged<TokenId> next_documents(TokenStream& stream, Index tokens) const {
    Ragged<TokenId> mine;
    for (const Segment& segment : stream.next_round(tokens).mine) mine.append(segment.documents);
    return comm.all_gather(mine);
  }

  const Tokenizer tiny{fixture("tiny-neox/tokenizer.json")};
};

TEST_F(Text, TokenIdsEqualThoseOfTokenizers) {
  const Tokenizer real = gpt2();
  const Json cases = read_json(fixture("tokens.json"));
  ASSERT_GT(cases.size(), 70U);
  for (const Json& one : cases) {
    const std::string text = one["text"];
    EXPECT_EQ(Json(real.encode(text)), one["gpt2"]) << text;
    EXPECT_EQ(Json(tiny.encode(text)), one["tiny-neox"]) << text;
    EXPECT_EQ(real.decode(real.encode(text)), text);
  }
  EXPECT_EQ(real.vocabulary()[33768], "<0xE6><0x97>");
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
    const SyntheticText::Document document = corpus.document(documents);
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

TEST_F(Text, ReadsCorporaAsPeopleSaveThem) {
  write("folder/b/2.TXT", "three");
  write("folder/.hidden", "no");
  write("folder/a.txt", "\xEF\xBB\xBFone\r\ntwo");
  write("folder/empty.txt", "");
  for (const Path& path :
       {shared / "folder", write("a.jsonl", "{\"text\": \"one\\ntwo\"}\n{\"text\": \"three\"}\n"),
        write("b.JSONL",
              "\xEF\xBB\xBF{\"id\": 1, \"Text\": \"one\\ntwo\"}\r\n\r\n{\"text\": \"\"}\r\n{\"text\":\"three\"}")}) {
    EXPECT_THAT(documents_in(path), ElementsAre("one\ntwo", "three")) << path;
  }
}

TEST_F(Text, NamesWhatIsWrongWithACorpus) {
  const auto fault = [&](const std::string& name, std::string_view content) {
    return refusal([&] { documents_in(write(name, content)); });
  };
  EXPECT_THAT(fault("a.jsonl", "{\"text\": \"a\"}\n\n{\"text\": \n"), HasSubstr("a.jsonl, line 3: malformed JSON"));
  EXPECT_THAT(fault("b.jsonl", "{\"body\": \"a\"}"), AllOf(HasSubstr("body"), HasSubstr("--corpus.text-field")));
  EXPECT_THAT(fault("c.txt", "fine\ncaf\xE9"), AllOf(HasSubstr("c.txt, line 2"), HasSubstr("UTF-8")));
  EXPECT_THAT(fault("d.jsonl", "\n\n"), HasSubstr("empty"));
  EXPECT_THAT(refusal([&] { documents_in(shared / "absent"); }), HasSubstr("does not exist"));
}

TEST_F(Text, AStreamGivesEachDocumentOnceAndResumes) {
  std::string lines;
  Ragged<TokenId> expected;
  for (Index i = 0; i < 400; ++i) {
    const std::string text = i == 100 ? std::string(150'000, '~') : SyntheticText("mixed", 0).document(i % 7).text;
    lines += Json{{"text", text}}.dump() + "\n";
    expected.push_back_in_pieces(tiny.encode(text), max_document_tokens);
  }
  const Index limit = expected.offsets[380] + 2;
  expected.offsets.resize(381);
  expected.values.resize(limit);
  expected.end_row();

  const Corpus corpus(comm, {.paths = {write("long.jsonl", lines)}, .max_tokens = limit}, tiny);
  Ragged<TokenId> found;
  for (StreamCursor cursor; found.total() < limit;) {
    TokenStream stream(comm, corpus, tiny, cursor);
    const Ragged<TokenId> documents = next_documents(stream, 1);
    ASSERT_GT(documents.total(), 0);
    found.append(documents);
    cursor = stream.cursor();
  }
  EXPECT_EQ(found, expected);
  TokenStream whole(comm, corpus, tiny);
  EXPECT_EQ(next_documents(whole, limit), expected);
  EXPECT_EQ(whole.next_round(limit).tokens, 0);
}

}  // namespace
}  // namespace mechgraph
