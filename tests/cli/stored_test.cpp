#include "cli/program.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

/// The files of format version 1 are in `old`. The paths in them lead nowhere, as after a copy from a cluster.
class Stored : public Program {
 protected:
  Stored() { folder.copy(fixture("version-1"), "old"); }

  /// The columns from `feature` to `token_type`, which no rounding can change.
  std::vector<std::vector<std::string>> features_of(const std::string& name) const {
    std::vector<std::vector<std::string>> table = read_csv_table(folder / name / "features.csv", "feature");
    for (std::vector<std::string>& row : table) row.resize(4);
    return table;
  }
};

TEST_F(Stored, ARunOpensWhole) {
  const Json feature = result_of("show old/run 0");
  EXPECT_EQ(feature["family"]["name"], R"(at "la" "ce" " re"; next "ss"; before "M")");
  EXPECT_EQ(feature["neighbors"][0]["feature"], 15);
  EXPECT_NEAR(feature["contexts"][0]["activation"], 4.098806, 1e-6);
  EXPECT_NEAR(feature["roles"]["after"][0]["score"], 3.121295, 1e-6);

  result_of("report old/run");
  EXPECT_THAT(content("old/run/report/data/explanations.js"), HasSubstr("an example"));
  result_of("export graphs old/run --out graphs");
  EXPECT_THAT(files_under(folder / "graphs"), testing::Contains(testing::EndsWith(".graphml")).Times(16));
  EXPECT_EQ(result_of("study old/run cutoffs")["cutoffs"]["kernels"],
            read_json(fixture("version-1/run/studies/cutoffs.json"))["kernels"]);
}

TEST_F(Stored, DescriptionsOpenWithTheirAuthorsAndScores) {
  folder.copy(fixture("version-2/run"), "described");
  for (const std::string name : {"descriptions.json", "explanations.json"})
    folder.copy(fixture("version-2-descriptions/" + name), "described/" + name);
  const Json written = result_of("show described 30");
  EXPECT_EQ(written["name"], "the tokens “=”, “+”, “ ”, “4”");
  EXPECT_EQ(written["descriptions"][0]["llm"], "mock");
  EXPECT_NEAR(written["descriptions"][0]["scores"][0]["fuzzing"]["accuracy"], 0.78, 0.005);
  EXPECT_EQ(result_of("show described 8")["descriptions"][0]["source"], "delphi");
  result_of("report described");
  EXPECT_THAT(content("described/features.csv"), AllOf(HasSubstr("small numbers"), Not(HasSubstr("the token “z”"))));
}

TEST_F(Stored, ALensContinuationsAndEditedGroupsOpen) {
  for (const char* name : {"run", "dictionary", "transcoders", "transcoder-runs"})
    folder.copy(fixture("version-2") / name, name);
  for (const char* name : {"run/lens.h5", "run/lens.json", "graphs", "steered", "prompts.txt"})
    folder.copy(fixture("version-2-live") / name, name);
  const std::string moved = " --model.name model --sae.name dictionary";
  const Json layers = result_of("probe run --lens 'the sum'" + moved);
  const Json expected = read_json(fixture("version-2-live/lens-probe.json"));
  EXPECT_EQ(layers["lenses"][0], "jacobian");
  for (const char* key : {"id", "probability"})
    EXPECT_NEAR(layers["tokens"][1]["blocks"][0][0][key], expected["tokens"][1]["blocks"][0][0][key], 1e-5);

  const Ending again =
      run("steer run --file prompts.txt --feature 30 --strength 2 --samples 1 --tokens 4 --out steered" + moved);
  EXPECT_THAT(again.err, HasSubstr("1 of 1 pieces already done"));
  EXPECT_EQ(content("steered/continuations.csv"), read_file(fixture("version-2-live/steered/continuations.csv")));

  const Json groups =
      result_of("regroup graphs --run transcoder-runs --sae.name transcoders --model.name model")["graph"]["groups"];
  EXPECT_EQ(std::pair(groups.size(), groups[0]["name"]), std::pair(std::size_t{2}, Json("two in one")));
}

TEST_F(Stored, AContrastProbesAndAMatryoshkaDictionaryOpen) {
  folder.copy(fixture("version-2-findings"), "found");
  for (const auto& [name, page, words] :
       {std::tuple{"contrast", "features", "Commoner in lang=de"}, {"evaluation", "evaluation", "raw activations"}}) {
    result_of(fmt::format("report found/{}", name));
    EXPECT_THAT(content(fmt::format("found/{}/report/data/page-{}.js", name, page)), HasSubstr(words));
  }
  EXPECT_THAT(run("inspect --sae.name found/matryoshka --model.name model").out, HasSubstr("JumpReLU"));
}

TEST_F(Stored, PatchingAndTheUniquenessOfAFaithfulCircuitOpen) {
  folder.copy(fixture("version-2-faithful"), "faithful");
  for (const auto& [name, words] : {std::pair{"patching", "a0.h1"}, {"uniqueness", "the circuit is unique"}}) {
    result_of(fmt::format("report faithful/{}", name));
    EXPECT_THAT(content(fmt::format("faithful/{0}/report/data/page-{0}.js", name)), HasSubstr(words));
  }
  const Json first = read_json(folder / "faithful/uniqueness/uniqueness.json")["first"];
  const Json scores =
      result_of("circuit evaluate --model.name model faithful/uniqueness/" + first["file"].get<std::string>());
  EXPECT_EQ(scores["edges"], first["edges"]);
  EXPECT_NEAR(scores["logit_diff"], first["logit_diff"], 1e-2);
}

TEST_F(Stored, MotifsOpenAndPredictAsTheyDid) {
  folder.copy(fixture("version-2-motifs"), "named");
  const Json expected = read_json(folder / "named/answers.json");
  const Json shown = result_of("show named/run " + expected["show"]["feature"].dump());
  for (const char* key : {"name", "name_score", "family"}) EXPECT_EQ(shown[key], expected["show"][key]) << key;
  EXPECT_EQ(shown["motif"]["conditions"], expected["show"]["motif"]["conditions"]);
  EXPECT_THAT(shown["motif_examples"], AllOf(Not(IsEmpty()), testing::Eq(expected["show"]["motif_examples"])));
  const auto values_in = [](const Json& probe) {
    std::vector<double> values;
    for (const Json& token : probe["tokens"]) {
      for (const Json& feature : token["features"]) values.insert(values.end(), {feature["feature"], feature["value"]});
    }
    return values;
  };
  EXPECT_THAT(values_in(result_of("probe named/run --motifs 'The sum (of 12) is 12.'")),
              AllOf(Not(IsEmpty()), testing::Pointwise(testing::DoubleNear(1e-4), values_in(expected["probe"]))));
}

TEST_F(Stored, ItsConfigGivesTheSameFeaturesFromItsActivationsAndFromItsDictionary) {
  result_of("run --config old/run/config.ini --activations old/run --out analysed");
  EXPECT_EQ(features_of("analysed"), features_of("old/run"));
  result_of("run --config old/run/config.ini --model.name model --sae.name old/dictionary --out collected");
  EXPECT_EQ(features_of("collected"), features_of("old/run"));
  EXPECT_EQ(features_of("old/run").size(), 17U);
}

TEST_F(Stored, ARunAnswersWhatItCanAndSaysHowToAddTheRest) {
  const std::string moved = " --model.name model --sae.name old/dictionary";
  const std::string graphs = content("old/run/graphs.h5");
  EXPECT_THAT(result_of("show old/run 0")["notes"][0].get<std::string>(), HasSubstr("mechgraph run --config"));
  EXPECT_THAT(result_of("search old/run --regex '[a-z]+'")["features"], Not(IsEmpty()));
  EXPECT_THAT(result_of("probe old/run 'a text'" + moved)["tokens"], Not(IsEmpty()));
  EXPECT_THAT(error_of("probe old/run --motifs text"), HasSubstr("mechgraph run --config"));
  EXPECT_THAT(error_of("search old/run --duplicates"), HasSubstr("mechgraph run --config"));
  result_of("rename old/run --feature 0 mine");

  const Ending again = run("run --config old/run/config.ini --out old/run" + moved);
  EXPECT_THAT(again.err, AllOf(HasSubstr("collect: already"), HasSubstr("graphs: already")));
  EXPECT_TRUE(content("old/run/graphs.h5") == graphs);
  const Json feature = result_of("show old/run 0");
  EXPECT_THAT(feature["notes"].dump(), Not(HasSubstr("mechgraph run")));
  EXPECT_EQ(feature["logits"]["top"].size(), 10U);
  EXPECT_TRUE(feature["motif"].contains("score"));
  EXPECT_EQ(feature["name"], "mine");
}

TEST_F(Stored, CircuitsScoreAsTheyDid) {
  const Json scores = result_of(
      "circuit evaluate old/circuits/circuit-00.json --model.name model --task old/task.csv --task.check false");
  EXPECT_EQ(scores["edges"], 14);
  EXPECT_NEAR(scores["logit_diff"], -0.379976, 1e-4);
  EXPECT_EQ(result_of("circuit overlap old/circuits/circuit-0*.json")["union"], 17);
  result_of("report old/circuits");
  EXPECT_THAT(files_under(folder / "old/circuits/report"), testing::Contains(testing::EndsWith(".dot")));
}

TEST_F(Stored, ASearchRepeatsAndGoesOnFromItsConfig) {
  const std::string command =
      "circuit discover --config old/circuits/config.ini --model.name model --task old/task.csv --task.check false ";
  const Json stored = result_of("circuit overlap old/circuits/circuit-0*.json");
  EXPECT_EQ(result_of(command + "--out a")["overlap"]["cumulative"], stored["cumulative"]);
  EXPECT_EQ(result_of(command + "--out old/circuits --runs 3")["overlap"]["pairs"][0], stored["pairs"][0]);
}

TEST_F(Stored, ASweepKnowsWhatIsDone) {
  EXPECT_THAT(run("sweep list --config old/sweep/sweep.ini --out old/sweep").out,
              AllOf(HasSubstr("| 0     | done"), HasSubstr("| 1     | done")));
  result_of("report old/sweep");
}

TEST_F(Stored, AnUnfinishedSweepGoesOnOnlyAsAWhole) {
  const std::string sweep = "sweep --config old/sweep/sweep.ini --out old/sweep";
  std::filesystem::remove_all(*std::filesystem::directory_iterator(folder / "old/sweep/points"));
  EXPECT_THAT(error_of(sweep), AllOf(HasSubstr("an earlier release"), HasSubstr("--force")));
  EXPECT_THAT(error_of("sweep run --sweep.tasks 0,1 --config old/sweep/sweep.ini --out old/sweep"),
              HasSubstr("an earlier release"));
  EXPECT_THAT(result_of(sweep + " --activations old/run --force")["unfinished"], IsEmpty());
}

TEST_F(Stored, AConfigThatMarksNothingServesNoOtherInput) {
  folder.write("text.txt", "A text.");
  EXPECT_THAT(error_of("collect --config old/run/config.ini --model.name model --sae.name old/dictionary --corpus.path "
                       "text.txt --out a"),
              HasSubstr("Repeat its job as it is"));
}

/// Every kind of folder as a release wrote it is in `old`, with or without its ledger.
class StoredKinds : public Program, public testing::WithParamInterface<std::tuple<std::string, bool>> {
 protected:
  StoredKinds() {
    folder.copy(fixture(std::get<0>(GetParam())), "old");
    for (const std::string& name : files_under(folder / "old")) {
      if (!std::get<1>(GetParam()) && name.ends_with("/.mechgraph")) std::filesystem::remove(folder / "old" / name);
    }
  }
};

TEST_P(StoredKinds, EachHasAReportThatShowsItsResults) {
  for (const auto& [name, shown] : std::map<std::string, std::string>{{"run", "my family"},
                                                                      {"run/", "Table 7"},
                                                                      {"set", "blocks.1.hook_mlp_out"},
                                                                      {"circuits", "circuit-01"},
                                                                      {"circuit-studies", "linearity"},
                                                                      {"effects", "blocks.0.hook_mlp_out"},
                                                                      {"explained", "blocks.1.hook_mlp_out"},
                                                                      {"graphs", "group:0"},
                                                                      {"sweep", "2 of 2 tasks"},
                                                                      {"circuit-sweep", "2 of 2 tasks"}}) {
    result_of("report old/" + name);
    std::string data;
    for (const Path& file : list_files(folder / "old" / name / "report/data", ".js")) data += read_file(file);
    EXPECT_NE(data.find(shown), std::string::npos) << name;
  }
}

TEST_P(StoredKinds, ARunKeepsItsNeighborsOfTheWholeTextUntilItIsRepeated) {
  const Json stored = result_of("show old/run 8")["neighbors"][0];
  EXPECT_EQ(stored["similarity"], stored["role_similarity"]);
  EXPECT_THAT(stored["shared"], Not(IsEmpty()));
  const std::string repeat =
      "run --sae.name old/dictionary --model.name model --corpus.path old/text.jsonl --config old/run/config.ini --out "
      "old/run";
  EXPECT_THAT(run(repeat).err, AllOf(HasSubstr("graphs: already"), HasSubstr("role: done")));
  const Json renewed = result_of("show old/run 8")["neighbors"].at(0);
  EXPECT_NE(renewed["similarity"], renewed["role_similarity"]);
  EXPECT_THAT(renewed["shared"], Not(IsEmpty()));
  EXPECT_THAT(run(repeat).err, HasSubstr("role: already"));
}

TEST_P(StoredKinds, FinishedJobsAreDoneWhereTheirInputsHaveMoved) {
  const std::string model = " --model.name model";
  const std::string text = model + " --corpus.path old/text.jsonl";
  const std::string task = model + " --task old/task.csv";
  for (const auto& [name, command] :
       std::map<std::string, std::string>{{"dictionary", "train" + model},
                                          {"dictionaries", "train" + model},
                                          {"run", "run --sae.name old/dictionary" + text},
                                          {"set", "run --sae.check false --sae.name old/dictionaries" + text},
                                          {"circuits", "circuit discover --task.check false" + task}}) {
    const Ending ending = run(fmt::format("{0} --config old/{1}/config.ini --out old/{1}", command, name));
    EXPECT_EQ(ending.code, 0) << name << ending.err;
    EXPECT_THAT(ending.err,
                AllOf(HasSubstr("already done"), Not(HasSubstr("collect: done")), Not(HasSubstr("train: done"))))
        << name;
  }
  for (const std::string name : {"sweep", "circuit-sweep"})
    EXPECT_THAT(result_of(fmt::format("sweep --config old/{0}/sweep.ini --out old/{0}", name))["unfinished"],
                IsEmpty());
}

TEST_P(StoredKinds, ASweepOfSearchesRepeatsWithTheDefaultsOfItsRelease) {
  result_of(
      "sweep --config old/circuit-sweep/sweep.ini --model.name model --task old/task.csv --task.check false --out "
      "again");
  const auto search_in = [&](const std::string& sweep) {
    const std::string point = read_csv_table(folder / sweep / "sweep.csv", "folder")[1][3];
    return read_json(folder / sweep / point / "circuit-00.json").at("mechgraph").at("fingerprint");
  };
  EXPECT_EQ(search_in("again"), search_in("old/circuit-sweep"));
}

TEST_P(StoredKinds, EffectsOfAnotherJobNeedForceAlsoWithoutTheirPieces) {
  const std::string features =
      "circuit features --config old/effects/config.ini --model.name model --task old/task.csv --task.check false "
      "--run old/set --sae.name old/dictionaries --any-model --sae.check false --out old/effects";
  std::filesystem::remove_all(folder / "old/effects/pieces");
  EXPECT_THAT(error_of(features + " --steps 3"), HasSubstr("--force"));
  result_of(features);
}

TEST_P(StoredKinds, GraphsKeepTheirExperimentsBesideNewOnes) {
  const Json result = result_of(
      "attribute 'the sum of a' --model.name model --run old/transcoder-runs --sae.name old/transcoders --sae.check "
      "false --any-model --out old/graphs");
  EXPECT_EQ(result["graphs"].size(), 2U);
  EXPECT_THAT(files_under(folder / "old/graphs/experiments"), ElementsAre(testing::StartsWith("the-sum-of-two")));
}

TEST_P(StoredKinds, AStoppedSearchResumes) {
  const Ending ending =
      run("circuit discover --config old/stopped-search/config.ini --model.name model --task old/task.csv --task.check "
          "false --out old/stopped-search");
  EXPECT_EQ(ending.code, 0) << ending.err;
  EXPECT_THAT(ending.err, HasSubstr("resuming"));
}

INSTANTIATE_TEST_SUITE_P(Releases, StoredKinds,
                         testing::Combine(testing::Values("version-1-ledgers", "version-2"), testing::Bool()));

}  // namespace
}  // namespace mechgraph
