#include "cli/program.hpp"
#include "job/storage/hdf5_reader.hpp"
#include "support/mock_server.hpp"

namespace mechgraph {
namespace {

using Running = Program;

constexpr std::string_view imported_options =
    "--graph.min-events 3 --graph.max-events 5 --graph.window 2 --graph.top-tokens 5";

std::string tiny_run(std::string_view more) {
  return fmt::format("run --sae.name sae --corpus.synthetic mixed --threads 1 {}", more);
}

TEST_F(Running, GivesTheSameBytesOnAnyNumberOfRanks) {
  folder.write("one.txt", content("sae/cfg.json") + content("model/config.json"));
  for (const std::string corpus : {"--corpus.synthetic mixed", "--corpus.path one.txt --select.count 2"}) {
    std::vector<Json> summaries;
    for (const int ranks : {0, 2, 3, 4}) {
      Json summary = result_of(
          fmt::format("run --sae.name sae {} --threads 1 --kernel.save --force --out {}", corpus, ranks), ranks);
      for (const char* key : {"seconds", "ranks", "report"}) summary.erase(key);
      summaries.push_back(summary);
      for (const char* file : {"maps/role.h5", "maps/wl-binned.h5", "features.csv", "families.csv", "config.ini",
                               "sources.h5", "neighbors.h5", "report/data/features-0.js", "report/data/map-role.js",
                               "report/data/search.js", "report/assets/atlas.json"}) {
        EXPECT_TRUE(content(fmt::format("{}/{}", ranks, file)) == content(fmt::format("0/{}", file))) << file << ranks;
      }
    }
    EXPECT_THAT(summaries, testing::Each(summaries.front()));
  }
}

TEST_F(Running, WritesTheRunFolderAndRepeatsFromItsConfig) {
  const Json summary = result_of(tiny_run("--out a --select.count 300 --cluster.count 4"));
  std::vector<std::string> files = files_under(folder / "a");
  std::erase_if(files, [](const std::string& file) { return std::ranges::count(file, '/') > 1; });
  EXPECT_THAT(files, ElementsAre(".mechgraph", "activations/manifest.json", "activations/part-00000.h5",
                                 "activations/vocabulary.json", "config.ini", "families.csv", "features.csv",
                                 "graphs.h5", "logits.h5", "maps/role.h5", "maps/wl-binned.h5", "motifs.h5",
                                 "neighbors.h5", "profiles.h5", "report/index.html", "sources.h5", "summary.json"));
  EXPECT_EQ(summary["tokens"], 78'749);
  EXPECT_EQ(summary["features"], 300);
  EXPECT_EQ(summary["kernels"], Json({"role", "wl-binned"}));
  EXPECT_THAT(Hdf5Reader(folder / "a/maps/role.h5", "mechgraph.map").shape("neighbors"), ElementsAre(300, 15));
  EXPECT_EQ(std::ranges::count(content("a/features.csv"), '\n'), 301);
  EXPECT_THAT(content("a/report/data/page-overview.js"), HasSubstr("300 of"));

  result_of("run --config a/config.ini --out b --threads 1");
  EXPECT_TRUE(content("a/maps/role.h5") == content("b/maps/role.h5"));
  std::filesystem::remove_all(folder / "a/report");
  result_of("report a", 3);
  for (const std::string& file : files_under(folder / "b/report"))
    EXPECT_TRUE(content("a/report/" + file) == content("b/report/" + file)) << file;
}

TEST_F(Running, AReportKeepsItsContextsAndTheUsersFilesButNothingStale) {
  result_of(tiny_run("--out a --corpus.max-tokens 5000"));
  const std::string details = content("a/report/data/features-0.js");
  folder.write("a/report/figures/mine.svg", "");
  std::filesystem::rename(folder / "a/activations", folder / "parts");
  EXPECT_THAT(run("report a").err, IsEmpty());
  EXPECT_TRUE(content("a/report/data/features-0.js") == details);
  std::filesystem::remove(folder / "a/report/data/index.js");
  std::filesystem::remove(folder / "a/report/data/features-0.js");
  EXPECT_THAT(run("report a").err, HasSubstr("no contexts"));
  EXPECT_THAT(content("a/report/data/features-0.js"), HasSubstr(R"("contexts":[])"));

  std::filesystem::rename(folder / "parts", folder / "a/activations");
  result_of(tiny_run("--out a --corpus.max-tokens 5000 --kernel.type role"));
  EXPECT_THAT(files_under(folder / "a/report/figures"),
              ElementsAre("map-role-islands.svg", "map-role-pca.svg", "mine.svg"));
}

TEST_F(Running, ExplanationsOfAnotherDictionaryAreRefused) {
  result_of(tiny_run("--out a --corpus.max-tokens 5000"));
  const auto line = [](const Json& index, const char* layer) {
    return Json{{"modelId", "m"}, {"layer", layer}, {"index", index}, {"description", "digits"}}.dump() + "\n";
  };
  folder.write("wide.jsonl", line("99999", "6"));
  folder.write("mixed.jsonl", line("1", "6") + line(2, "7"));
  folder.write("good.jsonl", line("1", "6") + line(1, "6"));
  EXPECT_THAT(error_of("report a --explanations wide.jsonl"), HasSubstr("wide.jsonl, line 1"));
  EXPECT_THAT(error_of("report a --explanations mixed.jsonl --neuronpedia m/6"),
              HasSubstr("line 2: this explains a feature of m/7"));
  EXPECT_THAT(error_of("report a --explanations good.jsonl --neuronpedia m/7"), HasSubstr("the dictionary is m/7"));
  EXPECT_THAT(error_of("report a --comparison a/features.csv"), HasSubstr("`mechgraph compare` did not write it"));
  result_of("report a --explanations good.jsonl --neuronpedia https://www.neuronpedia.org/m/6/123");
  result_of(tiny_run("--out a --corpus.max-tokens 5000 --graph.window 3"));
  EXPECT_THAT(content("a/report/data/explanations.js"),
              HasSubstr(R"([[1,"digits",true,"imported from Neuronpedia",["not scored"]]])"));
}

TEST_F(Running, RepeatsOnlyTheStagesThatAnOptionReaches) {
  const std::string base = "--out a --corpus.max-tokens 5000 ";
  const auto skipped = [&](const std::string& more) {
    const Ending outcome = run(tiny_run(base + more));
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    std::vector<std::string> stages{"collect", "graphs", "wl-binned", "role"};
    std::erase_if(stages,
                  [&](const std::string& stage) { return outcome.err.find(stage + ": already") == std::string::npos; });
    return stages;
  };
  EXPECT_EQ(result_of("collect --sae.name sae --corpus.synthetic mixed " + base)["tokens"], 5000);
  EXPECT_THAT(skipped(""), ElementsAre("collect"));
  EXPECT_THAT(skipped(""), ElementsAre("collect", "graphs", "wl-binned", "role"));
  EXPECT_THAT(skipped("--kernel.bins 8"), ElementsAre("collect", "graphs", "role"));
  EXPECT_THAT(skipped("--kernel.bins 8 --kernel.role-power 1"), ElementsAre("collect", "graphs", "wl-binned"));
  EXPECT_THAT(skipped("--seed 1"), ElementsAre("collect", "graphs"));
  EXPECT_THAT(skipped("--graph.window 3 --kernel.type role"), ElementsAre("collect"));
  EXPECT_FALSE(std::filesystem::exists(folder / "a/maps/wl-binned.h5"));

  for (const char* other : {"--corpus.seed 1", "--precision bf16", "--sae.center"}) {
    EXPECT_THAT(error_of(tiny_run(base + other)), HasSubstr("--force"));
  }
  EXPECT_THAT(error_of(tiny_run(base + "--select.min-fraction 0.97"), 2), HasSubstr("no feature is eligible"));
  EXPECT_THAT(skipped("--corpus.seed 1 --force"), IsEmpty());
}

TEST_F(Running, TakesActivationsFromElsewhereAndKeepsTheirTextAsText) {
  folder.copy(fixture("imported"), "parts");
  const std::string command = fmt::format("run --activations parts --out a {}", imported_options);
  EXPECT_EQ(result_of(command, 4)["features"], 3);
  EXPECT_THAT(content("a/features.csv"), AllOf(HasSubstr("\"\"=1\"\""), Not(HasSubstr(",=1"))));

  std::filesystem::remove(folder / "parts/vocabulary.json");
  EXPECT_TRUE(result_of(command)["maps"]["role"]["purity"].is_null());
}

TEST_F(Running, RefusesBadInputOnceAndWritesNothing) {
  folder.write("empty.txt", "");
  folder.write("broken.jsonl", "{\"text\": \"a\"}\n{\"text\": a}\n");
  folder.write("latin.txt", "caf\xE9");
  folder.copy(folder / "model", "cut");
  folder.write("cut/model.safetensors", content("model/model.safetensors").substr(0, 50'000));
  folder.copy(fixture("gpt2-sae"), "wide");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--sae.name sae --corpus.path absent", "absent does not exist"},
      {"--sae.name sae --corpus.path empty.txt", "the corpus is empty"},
      {"--sae.name sae --corpus.path broken.jsonl", "broken.jsonl, line 2"},
      {"--sae.name sae --corpus.path latin.txt", "UTF-8"},
      {"--sae.name sae --corpus.synthetic mixed --model.name cut", "truncated"},
      {"--sae.name wide --corpus.synthetic mixed --model.name model", "width 768, but the model"},
      {"--graph.window 0", "graph.window is \"0\", but it must be a whole number from 1 to 256"},
      {"--graph.widow 3", "graph.window"},
  };
  for (const auto& [arguments, cause] : cases) {
    for (const int ranks : {0, 3}) EXPECT_THAT(error_of("run --out a " + arguments, ranks), HasSubstr(cause));
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "a"));
  EXPECT_THAT(error_of(tiny_run("")), HasSubstr("needs --out"));
  EXPECT_THAT(error_of(tiny_run("--out sae")), HasSubstr("results of another command"));
  EXPECT_THAT(error_of("rnu --out a"), HasSubstr("run"));
  folder.write("busy/.lock", "host elsewhere process 1 job 7 attempt 0\n");
  EXPECT_THAT(error_of(tiny_run("--out busy"), 2), HasSubstr("another job"));
}

TEST_F(Running, TheCommandLineWinsOverAConfigWhosePathsAreItsOwn) {
  folder.write("in/run.ini",
               "out = result\n[sae]\nname = ../sae\n[corpus]\nsynthetic = mixed\n[kernel]\ntype = wl-binned\n");
  folder.write("x.txt", content("sae/cfg.json"));
  folder.write("y.txt", content("model/config.json"));
  const Json summary = result_of("run --config in/run.ini --corpus.path ?.txt --Kernel.Type role");
  EXPECT_EQ(summary["documents"], 2);
  EXPECT_EQ(summary["kernels"], Json::array({"role"}));
  EXPECT_EQ(summary["report"], (folder / "in/result/report/index.html").string());
  folder.write("bad.ini", "[graph]\n\nwindow = wide\n");
  EXPECT_THAT(error_of("run --config bad.ini"), HasSubstr("bad.ini, line 3"));
}

TEST_F(Running, ARefusedDictionaryPointsToTrain) {
  const MockServer hub([](const std::string& /*request*/) { return http_response(403); });
  environment = fmt::format("HF_ENDPOINT={} HF_HUB_CACHE=cache HF_HUB_OFFLINE=0", hub.url());
  for (const char* command : {"run --out a", "fetch"}) {
    EXPECT_THAT(error_of(fmt::format("{} --config '{}/paper.ini'", command, CONFIGS)),
                AllOf(HasSubstr("GPT2-Small-SAEs-Reformatted"), HasSubstr("refused"), HasSubstr("mechgraph train")));
  }
}

TEST_F(Running, AnAllocatedGpuIsNeverLeftIdleWithoutAWord) {
  environment = "CUDA_VISIBLE_DEVICES=-1 SLURM_JOB_GPUS=0";
  EXPECT_THAT(error_of(tiny_run("--out a")), HasSubstr("--device cpu"));
  EXPECT_EQ(run(tiny_run("--out a --device cpu --corpus.max-tokens 2000")).code, 0);
}

TEST_F(Running, AWrittenCorpusGivesTheRunOfTheSyntheticOne) {
  EXPECT_GT(result_of("corpus --out c.jsonl --model.name model --corpus.max-tokens 3000")["documents"], 10);
  const std::string command = "collect --sae.name sae --corpus.max-tokens 3000 ";
  EXPECT_EQ(result_of(command + "--corpus.path c.jsonl --out a")["activations_checksum"],
            result_of(command + "--corpus.synthetic mixed --out b")["activations_checksum"]);
}

}  // namespace
}  // namespace mechgraph
