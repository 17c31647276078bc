#include <set>

#include "base/strings.hpp"
#include "cli/program.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

const std::string a_prompt = "'the sum 12+7=19 <b>'";

/// `transcoders` has one for each MLP of the tiny model.
class Attribute : public Program {
 protected:
  Attribute() {
    result_of(
        "train --model.name model --sae.context-size 32 --corpus.synthetic mixed --corpus.max-tokens 8000 "
        "--train.latents 48 --train.k 6 --train.batch 128 --train.learning-rate 0.01 --train.loss-tokens 0 --threads 1 "
        "--sae.hook 'blocks.{0..1}.mlp.hook_in' --sae.output-hook hook_mlp_out --train.skip --out transcoders");
  }

  const std::string command = "attribute --sae.name transcoders --threads 1 ";
};

TEST_F(Attribute, GroupsAreNamedAndOnlyWhatChangedIsMadeAgain) {
  result_of(
      "run --sae.name transcoders --sae.check false --corpus.synthetic mixed --corpus.max-tokens 6000 --kernel.type "
      "role "
      "--family.resamples 0 --threads 1 --out layers");
  const std::string start =
      "attribute " + a_prompt + " --run layers --threads 1 --prune.nodes 0.99 --groups 5 --out out ";
  const Json graph = result_of(
      start + "--intervene group:0 --neuronpedia.model tiny --neuronpedia.details https://a.example/f/")["graph"];
  const std::string own = "out/" + graph["slug"].get<std::string>();
  EXPECT_THAT(own, testing::StartsWith("out/the-sum-12-7-19-b-"));
  ASSERT_EQ(graph["groups"].size(), 5U);
  for (std::size_t i = 0; i < graph["logits"].size(); ++i)
    EXPECT_NEAR(graph["interventions"][0]["true"][i], graph["groups"][0]["ablated"]["true"][i], 1e-5);
  EXPECT_GT(graph["check"]["pairs"], 0);
  EXPECT_EQ(graph["freeze"], "none");
  const Json hosted = read_json(folder / (own + ".neuronpedia.json"))["metadata"];
  EXPECT_EQ(std::pair(hosted["scan"], hosted["feature_details"]["feature_json_base_url"]),
            std::pair(Json("tiny"), Json("https://a.example/f")));

  // The viewer's details of a feature are what `show` says.
  const Json top = *std::ranges::find_if(
      graph["nodes"], [](const Json& node) { return node["layer"] == 1 && !node["family"].is_null(); });
  const Json shown = result_of("show layers/blocks.1.mlp.hook_in " + top["index"].dump());
  const Index index = top["index"];
  const Json details = read_json(folder / fmt::format("out/features/{}.json", (1 + index) * (2 + index) / 2 + index));
  EXPECT_EQ(details["examples_quantiles"][0]["examples"][0]["tokens_acts_list"], shown["contexts"][0]["activations"]);
  EXPECT_EQ(details["top_logits"][0], shown["logits"]["top"][0]["text"]);
  EXPECT_NEAR(details["activation_frequency"], shown["fraction"], 1e-6);
  ASSERT_EQ(details["quantile_values"].size(), 100U);
  EXPECT_NEAR(details["quantile_values"].back(), details["act_max"], 1e-4);

  // The user's name for most of a group names the group. The matrix is kept.
  const auto written = std::filesystem::last_write_time(folder / (own + ".h5"));
  for (const Json& node : graph["nodes"]) {
    if (node["unit"] == "group:4")
      result_of(fmt::format("rename layers/blocks.{}.mlp.hook_in --feature {} '<i>mine'", node["layer"].dump(),
                            node["index"].dump()));
  }
  const Json renamed = result_of(start)["graph"];
  for (const char* key : {"edges", "completeness", "flows", "check"}) EXPECT_EQ(renamed[key], graph[key]) << key;
  EXPECT_THAT(renamed["groups"][4]["name"].get<std::string>(), testing::StartsWith("<i>mine"));
  EXPECT_EQ(std::filesystem::last_write_time(folder / (own + ".h5")), written);
  EXPECT_THAT(content(own + ".json"), AllOf(HasSubstr("‹i>mine"), Not(HasSubstr("<i>"))));
  EXPECT_FALSE(std::filesystem::exists(folder / (own + ".neuronpedia.json")));

  EXPECT_EQ(renamed["interventions"], graph["interventions"]);

  // The report follows the run.
  result_of(fmt::format("rename layers/blocks.1.mlp.hook_in --feature {} newer", index));
  result_of("report out");
  EXPECT_THAT(content("out/report/data/page-" + graph["slug"].get<std::string>() + ".js"), HasSubstr("newer"));
  result_of(start);

  // What the viewer saves stays, and another prompt joins the folder.
  folder.write(own + ".json", content(own + ".json") + " ");
  EXPECT_THAT(run(start).err, HasSubstr("1 of 1 already done"));
  EXPECT_THAT(error_of(start + "--prune.edges 0.5"), HasSubstr("has been changed"));
  EXPECT_THAT(error_of(start + "--max-features 9"), HasSubstr("--force"));
  EXPECT_THAT(error_of(start + "--precision bf16"), HasSubstr("--force"));
  EXPECT_EQ(result_of("attribute 3+4= --config out/config.ini --logits.token 7 --max-features 9 --threads 1 --out out")
                ["graph"]["logits"][0]["text"],
            "7");
  EXPECT_EQ(read_json(folder / "out/graph-metadata.json")["graphs"].size(), 2U);
  const Json replaced = result_of(start + "--precision bf16 --force");
  EXPECT_EQ(replaced["graphs"].size(), 1U);
  EXPECT_THAT(replaced["graph"]["interventions"], IsEmpty());
  EXPECT_EQ(files_under(folder / "out/experiments").size(), 1U);

  // Each member of a set finds its dictionary by its hash.
  std::filesystem::rename(folder / "transcoders", folder / "moved");
  folder.write("rows.jsonl", "{\"prompt\": null}\n{\"prompt\": \"1+1\"}\n{\"prompt\": \"1+1\"}\n");
  const Json probed = result_of("probe layers --file rows.jsonl --sae.name moved --threads 1")["members"][1];
  EXPECT_EQ(probed["empty_rows"], 1);
  std::array<std::string, 3> texts;
  for (const Json& token : probed["tokens"]) texts.at(token["row"]) += token["text"];
  EXPECT_THAT(texts, ElementsAre("", "1+1", "1+1"));
}

TEST_F(Attribute, ExperimentsAddUpAndEachRowHasItsTarget) {
  folder.write("rows.jsonl", R"({"prompt": "12+7=", "target": "1"}
{"prompt": "12+7=", "target": "\"2\""}
{"prompt": "12+7=", "target": "1 - 2"}
{"prompt": null})");
  const std::string start = command + "--file rows.jsonl --prune.nodes 0.99 --out out ";
  const Json first = result_of(start + "--groups 4 --intervene 0:1@2=3 --intervene group:0");
  EXPECT_EQ(first["empty_rows"], 1);
  const Json summary = result_of(start + "--groups 0 --intervene 0:1@2=3 --intervene.freeze attention");
  std::map<std::string, double> changes;
  std::vector<std::string> files;
  for (const Json& listed : summary["graphs"]) {
    files.push_back(fmt::format("out/{}.groups.json", listed["slug"].get<std::string>()));
    const Json all = read_json(folder / files.back())["interventions"];
    ASSERT_EQ(all.size(), 3U);
    EXPECT_EQ(std::tuple(all[0]["freeze"], all[1]["asked"], all[2]["freeze"]),
              std::tuple("none", "group:0", "attention"));
    EXPECT_THAT(all[1]["name"].get<std::string>(), testing::StartsWith("former group"));
    EXPECT_NE(all[0]["true"], all[2]["true"]);
    changes[listed["token"]] = all[0]["true"][0];
  }
  EXPECT_NEAR(changes.at(R"("1" - "2")"), changes.at("1") - changes.at("2"), 1e-5);

  folder.write(files[0], content(files[1]));
  EXPECT_THAT(run("report out").err, HasSubstr("the graph of another prompt"));
}

TEST_F(Attribute, EditedGroupsAreTestedAgainAndOutlastARerun) {
  const std::string start = command + a_prompt + " --groups 4 --out out --prune.nodes ";
  const Json first = result_of(start + "0.99 --logits.token 7")["graph"];
  const std::string slug = first["slug"];
  // The folder's config is now that of another graph.
  result_of(command + "1+1= --max-features 9 --prune.nodes 0.5 --out out");
  const std::string edit = "regroup out " + slug + " --threads 1 ";
  const auto members = [](const Json& graph, std::initializer_list<Index> groups) {
    std::set<Index> all;
    for (const Index group : groups) all.merge(graph["groups"][group]["members"].get<std::set<Index>>());
    return all;
  };
  const Json together = result_of(edit + "--intervene group:1,group:3")["graph"];
  EXPECT_EQ(members(together, {1}), members(first, {1}));
  const Json merged = result_of(edit + "--merge 3,1 --name '=mine'", 2)["graph"];
  ASSERT_EQ(merged["groups"].size(), 3U);
  EXPECT_EQ(members(merged, {1}), members(first, {1, 3}));
  EXPECT_EQ(merged["groups"][1]["name"], "=mine");
  EXPECT_NEAR(merged["groups"][1]["ablated"]["true"][0], together["interventions"][0]["true"][0], 1e-5);
  const Json parted = result_of(edit + "--split 1")["graph"];
  ASSERT_EQ(parted["groups"].size(), 4U);
  EXPECT_EQ(members(parted, {1, 3}), members(merged, {1}));
  const Json node = *std::ranges::find(first["nodes"], "feature", [](const Json& each) { return each["kind"]; });
  const std::string place =
      fmt::format("{}:{}@{}", node["layer"].dump(), node["index"].dump(), node["position"].dump());
  const Json taken = result_of(edit + "--name one --features " + place)["graph"];
  EXPECT_THAT(taken["groups"].back()["members"], ElementsAre(node["node"]));

  EXPECT_LT(result_of(start + "0.5 --logits.token 7")["graph"]["kept_features"], first["kept_features"]);
  EXPECT_EQ(result_of(start + "0.99 --logits.token 7")["graph"]["groups"], taken["groups"]);
  EXPECT_EQ(result_of(start + "0.99 --logits.token 7 --precision fp32 --force")["graph"]["groups"][1]["name"], "=mine");
  for (const auto& [wrong, cause] : std::map<std::string, std::string>{{"--merge 1,1", "two different"},
                                                                       {"--group 9 --name x", "no group 9"},
                                                                       {"--name x", "needs --group"},
                                                                       {"--split 0 --reset", "at a time"},
                                                                       {"--features 0:0@0", "no such feature"}})
    EXPECT_THAT(error_of(edit + wrong), HasSubstr(cause));
  EXPECT_THAT(error_of("regroup out absent"), HasSubstr("no graph"));
  EXPECT_THAT(error_of("regroup transcoders"), HasSubstr("no folder of"));
  EXPECT_NE(result_of(edit + "--reset")["graph"]["groups"][1]["name"], "=mine");
  EXPECT_THAT(files_under(folder / "out"), Not(testing::Contains(testing::StartsWith("groups/"))));
}

using StoredGraphs = Program;

TEST_F(StoredGraphs, SayThatAttentionWasFrozenAndKeepTheirExperiments) {
  for (const char* name : {"graphs", "transcoders"}) folder.copy(fixture("version-1-ledgers") / name, name);
  const std::string slug = "the-sum-of-two-6a72c13b93";
  const Json stored = read_json(folder / "graphs" / (slug + ".groups.json"));
  result_of("report graphs");
  EXPECT_THAT(content("graphs/report/data/page-" + slug + ".js"), HasSubstr("attention frozen"));

  const std::string matrix = content("graphs/" + slug + ".h5");
  const Json graph = result_of(
      "attribute 'the sum of two' --sae.name transcoders --model.name model --prune.nodes 0.5 "
      "--threads 1 --out graphs")["graph"];
  EXPECT_TRUE(content("graphs/" + slug + ".h5") == matrix);
  EXPECT_EQ(graph["replacement"], stored["replacement"]);
  ASSERT_EQ(graph["interventions"].size(), 1U);
  EXPECT_EQ(std::pair(graph["interventions"][0]["name"], graph["interventions"][0]["freeze"]),
            std::pair(Json("group:0"), Json("attention")));
}

TEST_F(Attribute, RanksASignalAndTheFormOfTheFileChangeNothing) {
  std::string lines;
  std::string table = "My prompts\r\nid;Prompt\r\n";
  for (int i = 0; i < 62; ++i) {
    lines += fmt::format("{}+{}=\n\n", i * i, i % 7);
    table += fmt::format("{};{}+{}=\r\n", i, i * i, i % 7);
  }
  folder.write("a.txt", lines + "0+0=\n");
  folder.write("a.csv", table);
  const Json alone = result_of(command + "--file a.txt --out alone")["graphs"];
  EXPECT_EQ(alone.size(), 62U);
  const std::string stopped = command + "--file a.csv --out stopped";
  EXPECT_EQ(interrupted(stopped, "ls stopped/*.groups.json", "kill -USR1 $!").code, 75);
  EXPECT_THAT(run(stopped, 3).err, HasSubstr("of 62 already done"));
  EXPECT_EQ(read_json(folder / "stopped/summary.json")["graphs"], alone);

  const std::string limited = command + a_prompt + " --max-features 60 --out ";
  const Json graph = result_of(limited + "one")["graph"];
  EXPECT_GT(graph["left_out"], 0);
  EXPECT_EQ(result_of(limited + "three", 3)["graph"], graph);
  folder.write("site.ini", "gpus = 1\n");
  EXPECT_THAT(run("submit --site site.ini --dry-run -- " + limited + "sent").out,
              AllOf(HasSubstr("sbatch"), HasSubstr("USR1")));
  environment = fmt::format("LD_PRELOAD='{}' STAND_IN_MEMORY=8000000000", STAND_IN);
  EXPECT_NEAR(result_of(limited + "on-device")["graph"]["completeness"], graph["completeness"], 1e-4);
}

TEST_F(Attribute, TranscodersThatDoNotFitComeInTurn) {
  result_of(
      "train --model.name model --sae.context-size 32 --corpus.synthetic mixed --corpus.max-tokens 8000 "
      "--train.latents 8000 --train.k 4 --train.batch 128 --train.passes 1 --train.learning-rate 0.01 "
      "--train.loss-tokens 0 --threads 1 --sae.hook 'blocks.{0..1}.mlp.hook_in' --sae.output-hook hook_mlp_out --out "
      "wide");
  const std::string start = "attribute 12+7=19 --sae.name wide --sae.check false --threads 1 --intervene 0:5@2=2 ";
  const Json held = result_of(start + "--out held")["graph"];
  const Ending in_turn = run(start + "--memory 3MB --json --out turns");
  ASSERT_THAT(in_turn.err, HasSubstr("encoders come in turn"));
  const Json graph = Json::parse(in_turn.out)["graph"];
  for (const char* score : {"replacement", "completeness"}) EXPECT_EQ(graph.at(score), held.at(score));
  for (const auto& change : {"/interventions/0/true/0"_json_pointer, "/groups/0/ablated/true/0"_json_pointer})
    EXPECT_NEAR(graph.at(change), held.at(change), 1e-5);
  EXPECT_THAT(error_of(start + "--memory 2MB --out none"), HasSubstr("no room for the encoder of one transcoder"));
}

TEST_F(Attribute, WhatCannotBeTracedIsNamed) {
  const std::string start = command + "--out out ";
  EXPECT_THAT(error_of(start), HasSubstr("either a PROMPT or --file"));
  EXPECT_THAT(error_of(start + "''"), HasSubstr("the prompt is empty"));
  EXPECT_THAT(error_of(start + std::string(5000, '7')), HasSubstr("but the model reads at most"));
  EXPECT_THAT(error_of(start + "1+1 --logits.token 'two words'"), HasSubstr("is not one token"));
  EXPECT_THAT(error_of(start + "1+1 --groups 4 --intervene group:9"), HasSubstr("no group 9"));
  EXPECT_THAT(error_of(start + "1+1 --intervene 1:48"), HasSubstr("no feature 48"));
  EXPECT_THAT(error_of("attribute 1+1 --sae.name transcoders/blocks.0.mlp.hook_in --out out"),
              HasSubstr("there is none for layer 1"));
  EXPECT_THAT(error_of("attribute 1+1 --sae.name sae --out out"), HasSubstr("a graph needs transcoders"));

  const std::string large = start + "'" + std::string(30, '=') + " 12 + 7 + 19 + 4 + 5 + 8' --memory 2MB ";
  const std::string error = error_of(large);
  EXPECT_THAT(error, AllOf(HasSubstr("active features and up to"), HasSubstr("of --memory")));
  EXPECT_THAT(run(large + std::string(trim(error.substr(error.find("--max-features"))))).out,
              AllOf(HasSubstr("more count as errors"), HasSubstr("the transcoders' context is 32")));
}

}  // namespace
}  // namespace mechgraph
