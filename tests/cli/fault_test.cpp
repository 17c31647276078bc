#include "base/random.hpp"
#include "cli/program.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

class Faults : public Program {
 protected:
  Faults() { result_of("corpus --model.name model --corpus.max-tokens 400000 --out text.jsonl"); }

  /// Many rounds, each of which is a part.
  std::string job(const std::string& out) const {
    return fmt::format(
        "run --sae.name sae --corpus.path text.jsonl --collect.round-tokens 1 --family.resamples 3 --threads 1 "
        "--select.count {} --out {}",
        mapped_features, out);
  }
  static std::string has_part(Index number) { return fmt::format("[ -e a/activations/part-{:05}.h5 ]", number); }

  Index parts() const {
    return std::ranges::count_if(files_under(folder / "a"), [](const std::string& name) {
      return name.starts_with("activations/part-") && name.ends_with(".h5");
    });
  }

  /// Ends the run in `a`, which must then equal an unbroken one, with nothing left over.
  void expect_to_finish(int ranks, const std::string& more = "") const {
    const Json summary = result_of(job("a") + more, ranks);
    EXPECT_EQ(summary["activations_checksum"], result_of(job("unbroken"))["activations_checksum"]);
    for (const std::string file : {"maps/role.h5", "maps/wl-binned.h5", "features.csv", "families.csv"}) {
      EXPECT_TRUE(content("a/" + file) == content("unbroken/" + file)) << file;
    }
    EXPECT_THAT(files_under(folder / "a"), Not(testing::Contains(testing::AnyOf(HasSubstr("unfinished"), ".lock"))));
  }

  /// Most faults strike during the collection, so the stages after it can be short.
  Index mapped_features = 60;
};

TEST_F(Faults, KillingARankOrTheLauncherAtAnyMomentLosesNoFinishedPart) {
  mapped_features = 600;  // all, so that the later stages last long enough to be killed
  // The ranks are held still first, so that the job cannot end before it is killed.
  const std::string hold = "ranks=$(pgrep -P $!); kill -STOP $ranks; ";
  const std::string kill_a_rank = "kill -9 $(echo \"$ranks\" | sed -n {}p); kill -CONT $ranks";
  // The ranks of a dead mpirun end by themselves.
  const std::string kill_launcher =
      "kill -9 $!; kill -CONT $ranks; while ps -o stat= -p \"$(echo $ranks)\" | grep -qv Z; do sleep 0.05; done";
  const std::vector<std::string> later{"[ -e a/activations/manifest.json ]", "[ -e a/graphs.h5 ]",
                                       "[ -e a/maps/role.h5 ]"};
  for (Index attempt = 0; attempt < 9; ++attempt) {
    Random random(attempt, "kill");
    const Index before = fs::exists(folder / "a") ? parts() : 0;
    const int ranks = 2 + static_cast<int>(random.below(2));
    const std::string moment = attempt < 6 ? "{ " + has_part(before) + " || " + later[0] + "; }" : later[attempt - 6];
    const std::string kill =
        attempt % 4 == 3 ? kill_launcher : fmt::format(fmt::runtime(kill_a_rank), 1 + random.below(ranks));
    // An earlier attempt may have passed this moment already, so wait for the ranks too.
    const std::string with_ranks = fmt::format("{{ {} && [ $(pgrep -c -P $!) -ge {} ]; }}", moment, ranks);
    const Ending outcome = interrupted(job("a"), with_ranks,
                                       fmt::format("sleep {:.3f}; {}{}", 0.03 * random.uniform(), hold, kill), ranks);
    EXPECT_EQ(outcome.code, killed) << attempt << outcome.err;
    EXPECT_GE(parts(), before);
  }
  expect_to_finish(0);
}

TEST_F(Faults, ASignalStopsWithTheRoundSaved) {
  for (const auto& [action, ranks] : {std::pair{"kill -USR1 $!", 0},
                                      {"kill -INT $!", 0},
                                      {"kill -TERM $!", 0},
                                      {"kill -USR1 $(pgrep -n -P $!)", 2}}) {
    const Index before = fs::exists(folder / "a") ? parts() : 0;
    const Ending outcome = interrupted(job("a"), has_part(before), action, ranks);
    EXPECT_EQ(outcome.code, 75) << action << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("The same command resumes"));
    EXPECT_GT(parts(), before);
    EXPECT_FALSE(fs::exists(folder / "a/.lock"));
  }
  expect_to_finish(3);
}

TEST_F(Faults, ASecondJobAndAnEditedCorpusAreRefused) {
  const std::string second =
      fmt::format("kill -STOP $!; '{}' {} 2>second; echo $? >>second; kill -USR1 $!; kill -CONT $!", PROGRAM, job("a"));
  EXPECT_EQ(interrupted(job("a"), has_part(0), second).code, 75);
  EXPECT_THAT(content("second"), AllOf(HasSubstr("being written by another job"), testing::EndsWith("\n2\n")));

  const std::string text = content("text.jsonl");
  folder.write("text.jsonl", text + "{\"text\": \"one more\"}\n");
  EXPECT_THAT(error_of(job("a"), 2), HasSubstr("another corpus"));
  folder.write("text.jsonl", text);
  expect_to_finish(2);
}

TEST_F(Faults, ACorpusEditedDuringTheJobIsNotMixedIn) {
  const Ending outcome =
      interrupted(job("a"), has_part(0), "kill -STOP $!; cp text.jsonl kept; sed -i s/a/e/g text.jsonl; kill -CONT $!");
  EXPECT_EQ(outcome.code, 2) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("was changed"));
  fs::rename(folder / "kept", folder / "text.jsonl");
  expect_to_finish(0);
}

TEST_F(Faults, ADamagedPartIsNamedAndCollectedAgainOnceDeleted) {
  result_of("collect" + job("a").substr(3));
  const std::string name = "a/activations/part-00020.h5";
  const std::string good = content(name);
  std::string flipped = good;
  flipped[good.size() * 3 / 4] ^= 1;
  for (const std::string& bad : {good.substr(0, good.size() / 2), flipped}) {
    folder.write(name, bad);
    EXPECT_THAT(error_of(job("a"), 2), HasSubstr("part-00020.h5"));
  }
  fs::remove(folder / name);
  expect_to_finish(2);
}

TEST_F(Faults, AWriteThatFailsIsAnErrorAndLeavesNoBrokenFile) {
  // A limit on a file's size fails a write as a full disk does. tests/cluster fills a real one.
  environment = R"(PMIX_MCA_gds=hash sh -c 'trap "" XFSZ; exec prlimit --fsize=200000 "$@"' sh)";
  const Ending outcome = run(job("a"));
  EXPECT_EQ(outcome.code, 1) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("part-00000.h5"), HasSubstr("File too large")));
  environment = "";
  expect_to_finish(0);
}

TEST_F(Faults, TrainingResumesToTheSameWeights) {
  const std::string train =
      "train --model.name model --sae.hook blocks.1.hook_resid_pre --sae.context-size 16 --corpus.path text.jsonl "
      "--corpus.max-tokens 100000 --train.latents 64 --train.k 4 --train.batch 64 --train.buffer-tokens 30000 "
      "--checkpoint-steps 70 --threads 1 --out ";
  result_of(train + "unbroken");
  EXPECT_EQ(interrupted(train + "a", "ls a/*.safetensors", "sleep 0.1; kill -9 $!").code, killed);
  folder.write("mark", "");
  const Ending stopped =
      interrupted(train + "a", "find a -name '*.safetensors' -newer mark | grep -q .", "kill -USR1 $!");
  EXPECT_EQ(stopped.code, 75) << stopped.err;
  EXPECT_THAT(run(train + "a").err, HasSubstr("resuming"));
  EXPECT_TRUE(content("a/sae_weights.safetensors") == content("unbroken/sae_weights.safetensors"));
  EXPECT_EQ(files_under(folder / "a"), files_under(folder / "unbroken"));
}

TEST_F(Faults, ATranscodersTrainingResumesToTheSameWeights) {
  const std::string train =
      "train --model.name model --sae.hook blocks.1.mlp.hook_in --sae.output-hook hook_mlp_out --train.skip "
      "--sae.context-size 16 "
      "--corpus.path text.jsonl --corpus.max-tokens 60000 --train.latents 64 --train.k 4 --train.batch 64 "
      "--checkpoint-steps 70 --threads 1 --out ";
  result_of(train + "unbroken");
  EXPECT_EQ(interrupted(train + "a", "ls a/*.safetensors", "kill -9 $!").code, killed);
  EXPECT_THAT(run(train + "a").err, HasSubstr("resuming"));
  EXPECT_TRUE(content("a/sae_weights.safetensors") == content("unbroken/sae_weights.safetensors"));
}

}  // namespace
}  // namespace mechgraph
