#include <zlib.h>
#include <zstd.h>

#include <fmt/ranges.h>
#include "base/random.hpp"
#include "base/strings.hpp"
#include "corpus/corpora.hpp"
#include "io/npz.hpp"
#include "load/corpus/shard_spool.hpp"
#include "load/corpus/token_stream.hpp"

namespace mechgraph {
namespace {

std::string as_zstd(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

std::string as_gzip(std::string_view text) {
  const Scratch folder;
  gzFile file = gzopen((folder / "file").c_str(), "wb");
  gzfwrite(text.data(), 1, text.size(), file);
  gzclose(file);
  return read_file(folder / "file");
}

TEST_F(Corpora, EveryFormatGivesTheSameDocuments) {
  const std::string first = "one, \"é\"]\ntwo";
  const std::string text = Json(first).dump();
  const std::string lines = fmt::format("{{\"text\": {}}}\n{{\"text\": \"three\"}}\n", text);
  std::vector<TokenId> ids{0};
  for (const std::string& document : {first, std::string("three")}) {
    std::ranges::copy(tiny.encode(document), std::back_inserter(ids));
    ids.push_back(0);
  }
  const std::map<std::string, std::string> files{
      {"a.jsonl", lines},
      {"b.JSONL", "\xEF\xBB\xBF{\"id\": 1, \"Text\": " + text + "}\r\n\r\n{\"text\": \"\"}\r\n{\"text\":\"three\"}"},
      {"c.json",
       "\xEF\xBB\xBF [\r\n {\"text\": " + text + ", \"n\": [{}]},\r\n null,\r\n {\"text\": \"three\"}\r\n]\r\n"},
      {"d.json", "[" + text + ",\"three\",null]"},
      {"e.json", "{\n \"text\": " + text + "\n}\n{\n \"text\": \"three\"\n}\n"},
      {"f.csv", "id, text\n1, \"one, \"\"é\"\"]\ntwo\"\n2, three\n"},
      {"g.CSV", "\xEF\xBB\xBFMy corpus\r\n\r\n\"Text\";id\r\n\"one, \"\"é\"\"]\r\ntwo\";1\r\n;\r\n;2\r\nthree;3"},
      {"h.tsv", "text\n\"one, \"\"é\"\"]\ntwo\"\nthree\n"},
      {"i.json.gz", as_gzip(lines.substr(0, 9)) + as_gzip(lines.substr(9))},
      {"j.jsonl.zst", as_zstd(lines.substr(0, 9)) + as_zstd(lines.substr(9))},
      {"k.txt", lines},
      {"k.csv",
       fmt::format("input_ids\n\"{}\"\n[{}]\n", Json(tiny.encode(first)).dump(), fmt::join(tiny.encode("three"), " "))},
      {"l.jsonl", Json(tiny.encode(first)).dump() + "\n" + Json(tiny.encode("three")).dump()},
      {"m.npy", npy_vector(ids)}};
  for (const auto& [name, content] : files)
    EXPECT_THAT(documents_in(write(name, content)), ElementsAre(first, "three")) << name;

  write("folder/b/2.TXT", "three");
  write("folder/.hidden", "no");
  write("folder/a.txt.gz", as_gzip("\xEF\xBB\xBF" + replace_all(first, "\n", "\r\n")));
  write("folder/empty.txt", "");
  write("folder/picture.png", std::string("\x89PNG\0", 5));
  for (const char* name : {"folder", "folder/*", "fol?er/**/*.[tT]*", "folder/**"}) {
    EXPECT_THAT(documents_in(shared / name), ElementsAre(first, "three")) << name;
  }
  EXPECT_EQ(counted(shared / "folder", "skipped_files"), 1);
  EXPECT_EQ(corpus_of(shared / "folder").fingerprint(), corpus_of(shared / "g.CSV").fingerprint());
  for (const char* name : {"b.JSONL", "c.json", "g.CSV"}) EXPECT_EQ(counted(shared / name, "skipped_texts"), 1) << name;
}

TEST_F(Corpora, ATableThatQuotesNothingKeepsItsQuotes) {
  EXPECT_THAT(documents_in(write("a.tsv", "text\tid\n\"Yes,\" he said\t1\n5\" long\t2\n")),
              ElementsAre("\"Yes,\" he said", "5\" long"));
  EXPECT_THAT(fault("b.tsv", "text\tid\n\"Yes\t1\nHe said \"no\"\t2\n"),
              HasSubstr("line 2: text follows a closing quote"));
}

TEST_F(Corpora, NameWhatIsWrong) {
  EXPECT_THAT(fault("a.jsonl", "{\"text\": \"a\"}\n\n{\"text\": \n"), HasSubstr("a.jsonl, line 3: malformed JSON"));
  EXPECT_THAT(fault("a.jsonl", "# My data\n\"a\""), HasSubstr("at `# My data`"));
  EXPECT_THAT(fault("b.jsonl", "{\"body\": \"a\"}"), AllOf(HasSubstr("body"), HasSubstr("--corpus.text-field")));
  EXPECT_THAT(fault("b.csv", "id,body\n1,a"), AllOf(HasSubstr("id,body"), HasSubstr("--corpus.text-field")));
  EXPECT_THAT(fault("c.txt", "fine\ncaf\xE9"), AllOf(HasSubstr("c.txt, line 2"), HasSubstr("UTF-8")));
  EXPECT_THAT(fault("c.csv", std::string("\xFF\xFEt\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THAT(fault("d.jsonl", "\n\n"), HasSubstr("empty"));
  EXPECT_THAT(fault("d.zip", std::string("PK\0", 3)), HasSubstr("binary files: 1"));
  EXPECT_THAT(fault("e.parquet", "PAR1"), HasSubstr("e.parquet is damaged, truncated or not Parquet"));
  EXPECT_THAT(fault("f.jsonl", "[1, 2]\n[3, 400]"), HasSubstr("line 2: there is a token id 400"));
  EXPECT_THAT(fault("f.npy", npy_vector(std::vector<Index>{-1})), HasSubstr("token id -1"));
  EXPECT_THAT(fault("g.json", "[\"a\", 5]"), HasSubstr("item 2: a document must be"));
  EXPECT_THAT(fault("h.json", std::string(100'000, '[')), HasSubstr("200 levels"));
  EXPECT_THAT(refusal([&] { documents_in(shared / "absent*"); }), HasSubstr("does not exist"));
}

TEST_F(Corpora, EveryTruncationIsRefused) {
  const std::string array = R"([{"text": "one"}, "two"])";
  for (const auto& [name, whole] : {std::pair{"a.json", array},
                                    {"b.json.gz", as_gzip(array)},
                                    {"c.json.zst", as_zstd(array)},
                                    {"d.npy", npy_vector(std::vector{1, 2, 3})}}) {
    for (std::size_t size = 6; size < whole.size(); ++size)
      EXPECT_THAT(fault(name, whole.substr(0, size)), HasSubstr(name)) << size;
  }
}

TEST_F(Corpora, AHugeLineIsCutBetweenCharacters) {
  std::string line = "x";
  while (line.size() < 5'000'000) line += "日本";
  const DocumentOptions options;
  const auto file = DocumentFile::open(write("a.txt", line), options);
  std::string joined;
  while (const std::optional<CorpusDocument> piece = file->next(whole_file.end)) {
    EXPECT_LT(piece->text.size(), 2'100'000U);
    joined += piece->text;
  }
  EXPECT_TRUE(joined == line);
}

TEST_F(Corpora, ACompressedOneIsReadInAnyOrder) {
  std::string table = "text\n";
  for (Index i = 0; i < 3000; ++i) table += fmt::format("\"{}\n{}\"\n", i, std::string(i % 200, 'e'));
  const auto shuffled = [&](const Path& path) {
    const Corpus corpus = corpus_of(path);
    EXPECT_GT(corpus.shard_count(), 8);
    TokenStream stream(comm, corpus, {}, Random(0, "order").permutation(corpus.shard_count()));
    Ragged<TokenId> mine;
    for (const Segment& segment : stream.next_round({1 << 30}).mine) mine.append(segment.documents);
    return comm.all_gather(mine);
  };
  const Ragged<TokenId> expected = shuffled(write("a.csv", table));
  EXPECT_EQ(expected.rows(), 3000);
  EXPECT_EQ(shuffled(write("a.csv.gz", as_gzip(table))), expected);
  EXPECT_EQ(shuffled(write("a.csv.zst", as_zstd(table))), expected);
}

TEST(ShardSpool, OnlyItsOwnerCanOpenIt) {
  namespace fs = std::filesystem;
  const ShardSpool spool;
  std::vector<fs::perms> modes;
  for (const fs::directory_entry& open : fs::directory_iterator("/proc/self/fd")) {
    const std::string name = fs::read_symlink(open).filename();
    if (name.starts_with("mechgraph-") && name.ends_with("(deleted)")) modes.push_back(fs::status(open).permissions());
  }
  EXPECT_THAT(modes, ElementsAre(fs::perms::owner_read | fs::perms::owner_write));
}

TEST_F(Corpora, AStreamGivesEachDocumentOnceAndResumes) {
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

  const Corpus corpus(comm, {.paths = {write("long.jsonl", lines)}, .max_tokens = limit}, model);
  const auto next_documents = [&](TokenStream& stream, Index tokens) {
    Ragged<TokenId> mine;
    for (const Segment& segment : stream.next_round({tokens}).mine) mine.append(segment.documents);
    return comm.all_gather(mine);
  };
  Ragged<TokenId> found;
  for (StreamCursor cursor; found.total() < limit;) {
    TokenStream stream(comm, corpus, cursor);
    const Ragged<TokenId> documents = next_documents(stream, 1);
    ASSERT_GT(documents.total(), 0);
    found.append(documents);
    cursor = stream.cursor();
  }
  EXPECT_EQ(found, expected);
  TokenStream whole(comm, corpus);
  EXPECT_EQ(next_documents(whole, limit), expected);
  EXPECT_EQ(whole.next_round({limit}).tokens, 0);
}

}  // namespace
}  // namespace mechgraph
