#include "cli/program.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

const std::string set_training =
    "train --model.name model --sae.context-size 32 --corpus.synthetic mixed --corpus.max-tokens 20000 "
    "--train.latents 64 --train.k 6 --train.batch 256 --train.learning-rate 0.01 --threads 1 ";
const std::string set_text = " --corpus.synthetic mixed --corpus.max-tokens 12000 --threads 1 ";
const std::string set_analysis = set_text + "--kernel.type role --family.resamples 2 ";
const std::string first_layer = "blocks.0.hook_resid_post";
const std::string second_layer = "blocks.1.hook_resid_post";

/// `layers` is a set of two dictionaries.
class Sets : public Program {
 protected:
  Sets() : trained(run(set_training + "--sae.hook 'blocks.{0..1}.hook_resid_post' --out layers")) {}

  static std::vector<std::string> names_in(const Json& result) {
    std::vector<std::string> names;
    for (const Json& member : result.at("members")) names.push_back(member.at("name"));
    return names;
  }

  const Ending trained;
};

TEST_F(Sets, EachDictionaryIsTrainedAsItWouldBeAlone) {
  EXPECT_THAT(trained.err, HasSubstr("2 dictionaries in one pass"));
  EXPECT_THAT(trained.out, HasSubstr(second_layer));
  result_of(set_training + "--sae.hook h.0 --out alone");
  EXPECT_TRUE(content("alone/sae_weights.safetensors") ==
              content("layers/" + first_layer + "/sae_weights.safetensors"));

  // A set can grow, and what does not fit into one pass takes several.
  const Ending more = run(set_training + "--sae.hook h.1 blocks.0.hook_mlp_out h.0 h.0.attn --memory 8MB --out layers");
  EXPECT_THAT(more.err, HasSubstr("2 dictionaries take 2 passes"));
  const Json again = result_of("train --config layers/config.ini --threads 1 --out again");
  EXPECT_THAT(names_in(again),
              ElementsAre(second_layer, "blocks.0.hook_mlp_out", first_layer, "blocks.0.hook_attn_out"));
  for (const std::string& name : names_in(again))
    EXPECT_TRUE(content("again/" + name + "/sae_weights.safetensors") ==
                content("layers/" + name + "/sae_weights.safetensors"))
        << name;

  for (const char* range : {"{1..0}", "{0..1", "{0,1}", "{..}"})
    EXPECT_THAT(error_of(set_training + fmt::format("--sae.hook 'blocks.{}.hook_mlp_out' --out a", range)),
                HasSubstr("a range must rise"));
  EXPECT_THAT(error_of(set_training + "--sae.hook 'h.{0..2}' --out a"), HasSubstr("only the blocks 0 to 1"));
  EXPECT_THAT(error_of(set_training + "--sae.hook 'h.{0..999999999999}' --out a"), HasSubstr("the limit is 512"));
  EXPECT_THAT(error_of(set_training + "--sae.hook h.0 h.1 --memory 2MB --out a"), HasSubstr("--train.buffer-tokens"));
  EXPECT_THAT(error_of(set_training + "--sae.hook h.0 h.1 --out alone"), HasSubstr("--force"));
  result_of(set_training + "--sae.hook h.0 h.1 --out alone --force");
  EXPECT_THAT(names_in(result_of("inspect --sae.name alone")), ElementsAre(first_layer, second_layer));
}

TEST_F(Sets, OnTwoRanksEachRunIsThatOfItsDictionaryAloneAndTheFolderStandsForAll) {
  const Json set = result_of("run --sae.name layers --out set" + set_analysis, 2);
  ASSERT_THAT(names_in(set), ElementsAre(first_layer, second_layer));
  for (const Json& member : set["members"]) {
    const std::string name = member["name"];
    const Json alone = result_of(fmt::format("run --sae.name layers/{0} --out alone/{0}", name) + set_analysis);
    EXPECT_EQ(member["activations_checksum"], alone["activations_checksum"]);
    EXPECT_EQ(member["explained_variance"], alone["explained_variance"]);
    for (const char* file : {"/features.csv", "/config.ini"})
      EXPECT_TRUE(content("set/" + name + file) == content("alone/" + name + file)) << file;
  }
  EXPECT_EQ(read_json(folder / "set/set.json")["members"][1], (Json{{"name", second_layer}, {"hook", second_layer}}));
  const auto before = snapshot("set");
  const Ending repeated = run("run --config set/config.ini --threads 1 --out set");
  EXPECT_THAT(repeated.out, AllOf(HasSubstr(first_layer), HasSubstr("set/report/index.html")));
  EXPECT_THAT(repeated.err, Not(HasSubstr("done in")));
  result_of("collect --sae.name layers --out set" + set_text);
  EXPECT_EQ(snapshot("set").at("report/data/page-members.js"), before.at("report/data/page-members.js"));

  const std::string table = content("set/" + first_layer + "/features.csv");
  const std::string feature = std::to_string(std::stoi(table.substr(table.find('\n'))));
  EXPECT_EQ(names_in(result_of("show set " + feature)).front(), first_layer);
  result_of("export map set --out maps");
  result_of("report set --out shown");
  EXPECT_TRUE(exists(folder / ("maps/" + second_layer + ".npz")) &&
              exists(folder / ("shown/" + second_layer + "/index.html")));
  EXPECT_EQ(names_in(result_of("run --activations set --kernel.type jaccard --family.resamples 2 --out other")),
            names_in(set));
  EXPECT_THAT(error_of("compare set set --out a.csv"), HasSubstr("such as set/" + first_layer));
  EXPECT_THAT(error_of("collect --sae.name set --out a" + set_text), HasSubstr("a set of runs"));
}

TEST_F(Sets, NamesPatternsAndSubfoldersChooseTheMembers) {
  folder.copy(folder / "layers", "copies/b");
  const auto chosen = [&](const std::string& options) { return names_in(result_of("inspect " + options)); };
  EXPECT_THAT(chosen("--sae.name layers --sae.subfolder '*.1.*'"), ElementsAre(second_layer));
  EXPECT_THAT(chosen("--sae.name sae/cfg.json 'layers/*' layers/ ./sae"),
              ElementsAre("sae", first_layer, second_layer));
  EXPECT_THAT(chosen("--sae.name layers 'copies/*'"),
              ElementsAre("layers/" + first_layer, "layers/" + second_layer, "b/" + first_layer, "b/" + second_layer));
  EXPECT_THAT(error_of("inspect --sae.name 'layers/x*'"), HasSubstr("matches no dictionary"));
  folder.write("in/a.ini", "[sae]\nname = ../lay*\n");
  EXPECT_EQ(chosen("--config in/a.ini").size(), 2);
  std::filesystem::remove(folder / ("copies/b/" + first_layer + "/cfg.json"));
  EXPECT_THAT(error_of("inspect --sae.name copies/b"), HasSubstr("missing or unfinished"));
  folder.write("copies/b/set.json",
               R"({"format": "mechgraph.dictionary-set", "version": 1, "members": [{"name": "../../sae"}]})");
  EXPECT_THAT(error_of("inspect --sae.name copies/b"), HasSubstr("within the set's"));
}

TEST_F(Sets, OnlyWhatIsMissingIsCollectedAndAFaultNamesItsMemberBeforeAnyIsWritten) {
  EXPECT_THAT(error_of("collect --sae.name layers sae --sae.scale 0.01 --out a" + set_text, 2),
              HasSubstr(first_layer + ": the dictionary fails the health"));
  EXPECT_THAT(error_of("collect --sae.name layers --sae.context-size 64 --memory 1MB --out a" + set_text),
              AllOf(HasSubstr("no room for"), HasSubstr("--memory")));
  result_of("collect --sae.name layers --memory 8MB --out a" + set_text);
  const auto before = snapshot("a/" + first_layer);
  EXPECT_THAT(run("collect --sae.name layers sae --out a" + set_text).err,
              AllOf(HasSubstr("already done"), Not(HasSubstr("in one pass"))));
  EXPECT_EQ(snapshot("a/" + first_layer), before);
  EXPECT_THAT(run("collect --sae.name layers --out a" + set_text).err, HasSubstr("sae is no longer in the set"));
  EXPECT_THAT(error_of("collect --sae.name sae --out a" + set_text), HasSubstr("another command"));
}

TEST_F(Sets, WhatDoesNotFitComesInTurnAndGivesTheSameResults) {
  const std::string in_turn = "the blocks come in turn";
  const Json held = result_of("run --sae.name layers --out held" + set_analysis);
  // That leaves room for whole batches.
  const Ending ran = run("run --sae.name layers --memory 16.5MB --json --out ran" + set_analysis, 2);
  EXPECT_THAT(ran.err,
              AllOf(HasSubstr(in_turn), HasSubstr("batches of 2,048"), HasSubstr("2 dictionaries in one pass")));
  for (const Index i : {0, 1}) {
    for (const char* key : {"activations_checksum", "explained_variance", "health"})
      EXPECT_EQ(Json::parse(ran.out)["members"][i].at(key), held["members"][i].at(key)) << key;
  }
  EXPECT_TRUE(content("ran/" + second_layer + "/features.csv") == content("held/" + second_layer + "/features.csv"));

  const std::string evaluation = "evaluate --sae.name layers --json" + set_text;
  const Ending evaluated = run(evaluation + "--memory 1.7MB");
  EXPECT_THAT(evaluated.err, HasSubstr(in_turn));
  EXPECT_NEAR(Json::parse(evaluated.out)["members"][1]["spliced"]["spliced_kl"],
              Json::parse(run(evaluation).out)["members"][1]["spliced"]["spliced_kl"], 1e-6);

  EXPECT_THAT(run(set_training + "--sae.hook h.0 h.1 --memory 12MB --out trained").err, HasSubstr(in_turn));
  for (const std::string& name : {first_layer, second_layer})
    EXPECT_TRUE(content("trained/" + name + "/sae_weights.safetensors") ==
                content("layers/" + name + "/sae_weights.safetensors"));
}

TEST_F(Sets, ASweepHasAPointForEachMemberAndCollectsThemTogether) {
  folder.write("site.ini", "");
  EXPECT_THAT(run("submit --site site.ini --dry-run -- run --sae.name layers --out a" + set_analysis).out,
              HasSubstr("sbatch"));
  const Ending sweep = run("sweep --sae.name layers --vary.graph.window 2,3 --out grid" + set_analysis);
  EXPECT_THAT(sweep.err, HasSubstr("2 dictionaries in one pass"));
  EXPECT_THAT(sweep.out, HasSubstr("4 of 4 tasks are done"));
  const Json tasks = result_of("sweep list --config grid/sweep.ini");
  EXPECT_EQ(tasks[3]["options"], (Json{{"graph.window", "3"}, {"sae.name", folder / ("layers/" + second_layer)}}));
  EXPECT_EQ(result_of("sweep list --sae.name layers --out plain" + set_analysis).size(), 2);
}

TEST_F(Sets, OnTheStandInAJobChecksItselfAndMatchesTheCpu) {
  const Json on_cpu = result_of("collect --sae.name layers --precision fp32 --out cpu" + set_text);
  environment = fmt::format("LD_PRELOAD='{}' STAND_IN_MEMORY=4000000000", STAND_IN);
  const std::string longer =
      "collect --sae.name layers --corpus.synthetic mixed --corpus.max-tokens 200000 --threads 1 "
      "--collect.round-tokens 1 ";
  const Json one = result_of(longer + "--memory 500MB --out one");
  const Json two = result_of(longer + "--memory 500MB --out two", 2);
  const Json on_device = result_of("collect --sae.name layers --precision fp32 --out device" + set_text);
  for (const Index i : {0, 1}) {
    EXPECT_EQ(one["members"][i]["activations_checksum"], two["members"][i]["activations_checksum"]);
    EXPECT_NEAR(on_device["members"][i]["explained_variance"], on_cpu["members"][i]["explained_variance"], 1e-5);
  }
  const Json record = result_of(set_training + "--sae.hook h.0 h.1 --precision bf16 --out there")["members"][0];
  EXPECT_NEAR(
      record["explained_variance"],
      read_json(folder / ("layers/" + first_layer + "/cfg.json"))["metadata"]["mechgraph"]["explained_variance"], 0.02);

  environment += " STAND_IN_FAULT=aten::addmm";
  const Ending stopped = run("collect --sae.name layers --out wrong" + set_text);
  EXPECT_EQ(stopped.code, 1);
  EXPECT_THAT(stopped.err, HasSubstr("standin:0 disagrees with the CPU"));
  EXPECT_FALSE(exists(folder / "wrong"));
}

}  // namespace
}  // namespace mechgraph
