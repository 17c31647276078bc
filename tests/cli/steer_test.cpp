#include "cli/program.hpp"
#include "io/json_parser.hpp"
#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {
namespace {

/// `a` is a run of the tiny model's dictionary, and `feature` is one that it has mapped.
class Steer : public Program {
 protected:
  Steer() {
    result_of(mapping);
    feature = result_of("search a --regex '[0-9]+'")["features"][0]["feature"].dump();
  }

  const std::string mapping =
      "run --sae.name sae --corpus.synthetic mixed --corpus.max-tokens 6000 --kernel.type role --family.resamples 0 "
      "--precision fp32 --threads 1 --out a";
  std::string feature;
};

TEST_F(Steer, ControlsShareTheSeedsAndAStrengthOfZeroDoesNothing) {
  const std::string start = "steer a 'the sum 12' --tokens 12 --threads 1 ";
  const Json result = result_of(start + "--strength 0,50 --samples 3 --feature " + feature);
  const Json& all = result["continuations"];
  ASSERT_EQ(all.size(), 15U);
  for (const int place : {3, 6}) EXPECT_EQ(all[place + 1]["ids"], all[1]["ids"]);
  EXPECT_EQ(result["figures"][1]["mean"], result["figures"][0]["mean"]);
  EXPECT_NE(all[0]["ids"], all[1]["ids"]);
  EXPECT_EQ(std::pair(all[9]["kind"], all[12]["kind"]), std::pair(Json("steered"), Json("random")));
  EXPECT_NE(all[9]["ids"], all[0]["ids"]);
  EXPECT_NE(all[9]["ids"], all[12]["ids"]);
  EXPECT_EQ(result_of(start + "--strength 50 --controls false --feature " + feature)["continuations"][0]["ids"],
            all[9]["ids"]);
  EXPECT_TRUE(result["chosen_strength"].is_null());

  const Json tried = result_of(start + "--family 0");
  EXPECT_GT(tried["steered"][0]["features"].size(), 1U);
  EXPECT_GT(tried["chosen_strength"], 0);
  EXPECT_THAT(run(start + "--family 0 --set 0").out, AllOf(HasSubstr("set to"), HasSubstr("random")));
  environment = fmt::format("LD_PRELOAD='{}' STAND_IN_MEMORY=8000000000", STAND_IN);
  EXPECT_EQ(result_of(start + "--strength 50 --samples 3 --feature " + feature)["continuations"][3]["ids"],
            all[9]["ids"]);
}

TEST_F(Steer, BadInputIsRefusedByItsCauseAndSoIsItsDryRun) {
  const std::string one = "steer a text --feature " + feature;
  for (const auto& [command, cause] : std::map<std::string, std::string>{{"steer a text", "--feature or --family"},
                                                                         {"steer a text --feature 600", "0 to 599"},
                                                                         {"steer a text --feature x", "a number"},
                                                                         {"steer a text --feature b:1", "no member"},
                                                                         {"steer a text --family 999", "no family"},
                                                                         {one + " --set 0 --strength 1", "not both"},
                                                                         {one + " --tokens 64", "64 positions"},
                                                                         {one + " --chat", "no chat template"},
                                                                         {one + " --out a", "another command"},
                                                                         {"lens a --lens.first-block 2", "2 blocks"}}) {
    EXPECT_THAT(error_of(command), HasSubstr(cause));
    EXPECT_THAT(error_of(command + " --dry-run"), HasSubstr(cause));
  }
}

TEST_F(Steer, AFileGivesTheSameOnAnyRanksAfterASignalAndInAnyForm) {
  std::string lines;
  std::string table = "My prompts\r\nid;Prompt\r\n";
  for (int i = 0; i < 100; ++i) {
    lines += fmt::format("={}+{}\n", i * i, i % 7);
    table += fmt::format("{};={}+{}\r\n", i, i * i, i % 7);
  }
  folder.write("a.txt", lines);
  folder.write("a.csv", table);
  const std::string start = "steer a --threads 1 --strength 2 --samples 8 --feature " + feature;
  const Json alone = result_of(start + " --file a.txt");
  EXPECT_EQ(alone["continuations"].size(), 2400U);
  const std::string saved = start + " --file a.csv --out saved";
  EXPECT_EQ(interrupted(saved, "ls saved/pieces/*.json", "kill -USR1 $!").code, 75);
  EXPECT_THAT(run(saved, 3).err, HasSubstr("of 50 pieces already done"));
  EXPECT_TRUE(result_of(saved) == alone);
  EXPECT_TRUE(result_of(start + " --file a.txt", 2) == alone);
  EXPECT_THAT(run(saved + " --dry-run").out, HasSubstr("Nothing is left to do"));
  EXPECT_THAT(error_of(saved + " --seed 1"), HasSubstr("--force"));
  folder.write("a.csv", "id,prompt\n0,\n1,=0+0\n");
  const Json after_a_gap = result_of(saved + " --force")["continuations"][0];
  EXPECT_EQ(std::pair(after_a_gap["prompt"], after_a_gap["ids"]), std::pair(Json(1), alone["continuations"][0]["ids"]));
  EXPECT_EQ(files_under(folder / "saved/pieces").size(), 1U);
}

TEST_F(Steer, ALensIsTheSameOnAnyRanksAndPromotesFollowsTheBetterOne) {
  const auto matrix = [&] {
    return Hdf5Reader(folder / "a/lens.h5", "mechgraph.lens").read<float>("blocks.1.hook_resid_pre");
  };
  const auto promoted = [&] { return result_of("show a " + feature)["logits"]["top"][0]; };
  const Json by_logit_lens = promoted();
  EXPECT_THAT(result_of("probe a --lens 'a b'")["lenses"], ElementsAre("logit", "model"));
  const std::string fit = "lens a --lens.texts 300 --threads 1";
  EXPECT_GT(result_of(fit + " --dry-run")["flop"], 0);
  const Json trial = result_of(fit);
  EXPECT_GT(trial["logit"]["correlation"], 0.5);
  EXPECT_NEAR(trial["jacobian"]["shuffled"], 0, 0.15);
  const Json layers = result_of("probe a --lens 'a b' --top 1");
  EXPECT_THAT(layers["lenses"], ElementsAre("jacobian", "model"));
  EXPECT_EQ(
      layers["tokens"].back()["blocks"][1][0]["id"],
      result_of("steer a 'a b' --temperature 0 --tokens 1 --set 0 --feature " + feature)["continuations"][0]["ids"][0]);
  EXPECT_THAT(error_of(fit + " --seed 1"), HasSubstr("--force"));

  const std::vector<float> alone = matrix();
  std::filesystem::remove(folder / "a/lens.h5");
  EXPECT_EQ(interrupted(fit, "test -e a/.lock", "kill -USR1 $!").code, 75);
  EXPECT_TRUE(std::filesystem::exists(folder / "a/lens-checkpoint.h5"));
  EXPECT_EQ(result_of(fit, 3)["better"], trial["better"]);
  EXPECT_THAT(matrix(), testing::Pointwise(testing::FloatNear(1e-5), alone));

  Json other = read_json(folder / "a/lens.json");
  other["better"] = "jacobian";
  folder.write("a/lens.json", other.dump());
  result_of(mapping);
  const Json by_jacobian = promoted();
  EXPECT_NE(by_jacobian["value"], by_logit_lens["value"]);
  const Json found = result_of("search a --top 600 --promotes '#" + by_jacobian["id"].dump() + "'")["features"];
  const auto own = std::ranges::find(found, feature, [](const Json& row) { return row["feature"].dump(); });
  EXPECT_NEAR((*own)["value"], by_jacobian["value"], 1e-4);
  std::filesystem::remove(folder / "a/lens.h5");
  result_of(mapping);
  EXPECT_EQ(promoted(), by_logit_lens);
}

using SampledCorpus = Program;

TEST_F(SampledCorpus, DependsOnItsSeedAloneAndIsNotWrittenTwice) {
  const std::string collect = "collect --sae.name sae --corpus.sample 9000 --threads 1 --out ";
  const Json plan = result_of(collect + "a --dry-run");
  EXPECT_EQ(std::pair(plan["tokens"], plan["stages"][0]["name"]), std::pair(Json(9000), Json("sample")));
  const Json alone = result_of(collect + "a");
  EXPECT_EQ(alone["tokens"], 9000);
  EXPECT_EQ(result_of(collect + "b", 2)["activations_checksum"], alone["activations_checksum"]);
  EXPECT_NE(result_of(collect + "c --corpus.seed 1")["activations_checksum"], alone["activations_checksum"]);
  EXPECT_THAT(run("run --config a/config.ini --family.resamples 0 --select.count 50 --out a").err,
              AllOf(HasSubstr("collect: already done"), Not(HasSubstr("sample:"))));
  EXPECT_THAT(error_of(collect + "a --corpus.seed 1"), HasSubstr("--force"));
  EXPECT_THAT(error_of(collect + "d --corpus.synthetic mixed"), HasSubstr("not both"));
  EXPECT_EQ(
      result_of("collect --config a/config.ini --corpus.synthetic mixed --corpus.max-tokens 500 --out e")["tokens"],
      500);

  const std::string train =
      "train --model.name model --sae.hook h.0 --sae.context-size 32 --corpus.sample 9000 --train.latents 64 "
      "--train.k 4 --threads 1 --out trained";
  result_of(train + " --dry-run");
  result_of(train);
  EXPECT_GT(result_of("evaluate --sae.name trained --corpus.sample 3000 --corpus.seed 1")["explained_variance"], 0.2);
}

}  // namespace
}  // namespace mechgraph
