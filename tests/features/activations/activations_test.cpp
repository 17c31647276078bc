#include "features/activations/activations.hpp"

#include "features/activations/collect.hpp"
#include "features/activations/part.hpp"
#include "io/json_parser.hpp"
#include "load/corpus/token_stream.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

/// Codes that follow from the tokens, and sums whose rounding shows the order in which they were added.
Encoded encode(const Ragged<TokenId>& documents) {
  Encoded encoded{.reconstruction = {.sum = {0}}};
  for (const TokenId token : documents.values) {
    if (token % 5 != 0) encoded.codes.values.push_back({token % 7, 0.1F * token});
    encoded.codes.end_row();
    encoded.reconstruction.add({1, 0.1 * token, 0.3 * token * token, {0.1 * token}});
  }
  return encoded;
}

class Collection : public OnAllRanks {
 protected:
  using Encode = std::function<Encoded(const Ragged<TokenId>&)>;

  /// Into each of the folders, which lie side by side.
  void collect_all(const Communicator& ranks, const std::vector<Path>& folders, const Encode& function,
                   const Pace& pace) const {
    const Corpus corpus(ranks, {.synthetic = "mixed", .max_tokens = 150'000}, {&tokenizer});
    Output out(ranks, {folders.front().parent_path()}, "");
    out.open({});
    std::vector<CollectionPlan> plans;
    plans.reserve(folders.size());
    for (const Path& folder : folders)
      plans.push_back({.out = &out, .folder = folder.filename(), .fingerprint = "a", .d_sae = 7});
    for (const CollectionPlan& plan : plans) out.due({collection_stage(out, plan.folder, plan.fingerprint)});
    collect(
        plans, corpus, tokenizer,
        [&](const Texts& texts, const std::vector<Index>& members, const TakeCodes& take) {
          for (Index i = 0; i < std::ssize(texts); ++i) take(i, std::vector(members.size(), function(*texts[i])));
        },
        pace);
  }
  void collect_into(const Communicator& ranks, const Path& folder, const Encode& function = encode,
                    bool overlap = false) const {
    collect_all(ranks, {folder}, function, {.round_tokens = 10'000, .overlaps = overlap});
  }
  /// What the runner makes of the folder, for a job with this fingerprint.
  std::string state_of(const Path& folder, const std::string& fingerprint) const try {
    Output preview(comm, {folder.parent_path()}, "", Locking::none);
    preview.start({.costly = {costly_activations(folder.filename(), fingerprint, "others")}});
    return preview.due({collection_stage(preview, folder.filename(), fingerprint)}).empty() ? "finished" : "unfinished";
  } catch (const AgreedError&) {
    return "foreign";
  }
  void read_through(const Path& folder) const {
    Activations(comm, folder).scan([](const Slice& /*slice*/) {});
  }

  const Tokenizer tokenizer{fixture("tiny-gpt2/tokenizer.json")};
};

TEST_F(Collection, ResumesOnOtherRanksToTheSameContent) {
  const Path folder = shared / "resumed";
  comm.on_root([&] {
    collect_into(Communicator::self(), shared / "unbroken");
    int calls = 0;
    const auto failing = [&](const Ragged<TokenId>& documents) {
      if (++calls == 4) bad_input("interrupted");
      return encode(documents);
    };
    EXPECT_EQ(refusal([&] { collect_into(Communicator::self(), folder, failing); }), "interrupted");
  });
  EXPECT_EQ(state_of(folder, "a"), "unfinished");
  EXPECT_EQ(state_of(folder, "b"), "foreign");
  EXPECT_THAT(refusal([&] { read_through(folder); }), HasSubstr("unfinished"));

  Index encoded = 0;
  collect_into(comm, folder, [&](const Ragged<TokenId>& documents) {
    encoded += documents.total();
    return encode(documents);
  });
  EXPECT_LT(comm.sum(encoded), 140'000);
  EXPECT_EQ(state_of(folder, "a"), "finished");
  const Activations resumed(comm, folder);
  const Activations unbroken(comm, shared / "unbroken");
  EXPECT_EQ(resumed.fingerprint(), unbroken.fingerprint());
  EXPECT_EQ(resumed.manifest().token_counts, unbroken.manifest().token_counts);
  EXPECT_EQ(resumed.manifest().explained_variance, unbroken.manifest().explained_variance);
  Index tokens = 0;
  resumed.scan([&](const Slice& slice) {
    EXPECT_EQ(slice.codes, encode({.values = slice.tokens}).codes);
    tokens += std::ssize(slice.tokens);
  });
  EXPECT_EQ(comm.sum(tokens), 150'000);
}

TEST_F(Collection, DictionariesThatStoppedAtDifferentPlacesShareOnePass) {
  comm.on_root([&] {
    for (int last : {3, 7}) {
      const Path folder = shared / std::to_string(last);
      const auto failing = [&](const Ragged<TokenId>& documents) {
        if (--last == 0) bad_input("interrupted");
        return encode(documents);
      };
      refusal([&] { collect_into(Communicator::self(), folder, failing); });
    }
  });
  collect_into(comm, shared / "alone");
  Index encoded = 0;
  const auto counting = [&](const Ragged<TokenId>& documents) {
    encoded += documents.total();
    return encode(documents);
  };
  // With the large batches of a GPU, which span the places where they stopped.
  collect_all(comm, {shared / "7", shared / "new", shared / "3"}, counting, {.joined_shards = 4, .overlaps = true});
  EXPECT_EQ(comm.sum(encoded), 150'000);
  for (const char* name : {"7", "new", "3"})
    EXPECT_EQ(Activations(comm, shared / name).fingerprint(), Activations(comm, shared / "alone").fingerprint())
        << name;
}

TEST_F(Collection, JoinedSegmentsAreTheSameOnAnyRanksAndInAnyRounds) {
  const auto lengths_on = [&](const Communicator& ranks, const std::string& name, Index round_tokens) {
    std::vector<Index> lengths;
    const auto noting = [&](const Ragged<TokenId>& documents) {
      lengths.push_back(documents.total());
      return encode(documents);
    };
    collect_all(ranks, {shared / name}, noting, {.round_tokens = round_tokens, .joined_shards = 2});
    lengths = ranks.all_gather(lengths);
    std::ranges::sort(lengths);
    return lengths;
  };
  const std::vector<Index> alone = comm.from_root([&] { return lengths_on(Communicator::self(), "one", 1 << 20); });
  EXPECT_GT(alone.back(), segment_tokens);
  EXPECT_EQ(lengths_on(comm, "all", 1), alone);
}

TEST(Pace, AGpusRoundsGrowToAMinuteOrAGigabyteAndACpusStay) {
  const Pace gpu{.overlaps = true};
  EXPECT_EQ(gpu.next_round_tokens(100'000, 0.1, 1000), 800'000);
  EXPECT_EQ(gpu.next_round_tokens(100'000, 30, 1000), 200'000);
  EXPECT_EQ(gpu.next_round_tokens(1'000'000, 30, 2'000'000'000), 500'000);
  EXPECT_EQ(Pace().next_round_tokens(100'000, 0.1, 1000), 65'536);
  EXPECT_EQ((Pace{.round_tokens = 5, .overlaps = true}).next_round_tokens(100'000, 0.1, 1000), 5);
  // However long the reading of a model in turn takes, a GPU's rounds stay large enough to pay for it.
  EXPECT_EQ(gpu.in_turn(500'000, 100).next_round_tokens(100'000, 600, 1000), 2'000'000);
  EXPECT_EQ(gpu.in_turn(500'000, 1000).first_round_tokens(), 1'000'000);
  EXPECT_EQ(Pace().in_turn(40'000, 100).first_round_tokens(), 40'000 - 16'384);
  EXPECT_EQ(Pace{5}.in_turn(40'000, 100).first_round_tokens(), 5);
}

TEST_F(Collection, EncodingBesideTheWritingChangesNothing) {
  collect_into(comm, shared / "in-turn");
  collect_into(comm, shared / "beside", encode, true);
  EXPECT_EQ(read_json(shared / "beside" / manifest_file), read_json(shared / "in-turn" / manifest_file));
}

TEST_F(Collection, AFlippedBitIsFoundAndItsPartCollectedAgain) {
  const Path folder = shared / "parts";
  collect_into(comm, folder);
  const Path part = folder / part_name(1);
  comm.on_root([&] {
    const auto values = Hdf5Reader(part, part_format).read<float>("values", {0, 20});
    std::string bytes = read_file(part);
    bytes.at(bytes.find(std::string_view(reinterpret_cast<const char*>(values.data()), 80))) ^= 1;
    write_file(part, bytes);
  });
  EXPECT_THAT(refusal([&] { read_through(folder); }), HasSubstr("part-00001.h5 is damaged"));
  comm.on_root([&] { std::filesystem::remove(part); });
  EXPECT_EQ(state_of(folder, "a"), "unfinished");
  collect_into(comm, folder);
  EXPECT_NO_THROW(read_through(folder));
}

TEST_F(Collection, ImportedPartsAreChecked) {
  for (const auto& [name, cause] : std::map<std::string, std::string>{{"nan", "values[3] is nan"},
                                                                      {"feature-too-high", "but d_sae is 6"},
                                                                      {"feature-twice", "has feature 0 twice"},
                                                                      {"negative-token", "tokens[3] is -1"},
                                                                      {"falling-offsets", "offsets falls at index 3"},
                                                                      {"short-documents", "end at 36"}}) {
    const Path part = write(name + "/part.h5", read_file(fixture("imported-faults/" + name + ".h5")));
    EXPECT_THAT(refusal([&] { read_through(part.parent_path()); }), HasSubstr(cause));
  }
  EXPECT_THAT(refusal([&] { read_through(shared); }), HasSubstr("no activation parts"));
}

}  // namespace
}  // namespace mechgraph
