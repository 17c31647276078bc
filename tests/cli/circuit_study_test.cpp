#include "cli/program.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

class CircuitStudies : public Program {
 protected:
  CircuitStudies() { write_parity_task(); }

  static std::string study(std::string_view more) {
    return fmt::format(
        "circuit study {} --study.size small --model.name model --task task.csv --task.check false --threads 1 "
        "--discogp.steps 30 "
        "--edge-pruning.steps 10",
        more);
  }
};

TEST_F(CircuitStudies, TheCoreOfElevenEdgesOfGpt2IsThePapersThree) {
  const std::string shared =
      "input->m0\nm0->a10.h7<v>\na10.h7->logits\ninput->a0.h3<q>\na0.h3->logits\nm0->a11.h4<k>\na11.h4->logits\n"
      "input->a1.h2<k>\na1.h2->logits\nm0->a4.h0<q>\na4.h0->logits\n";
  folder.write("a.txt", shared + "m5->logits\n");
  folder.write("b.txt", shared + "m5->logits\nm0->m7\n");
  const Json result = result_of(
      "circuit core a.txt b.txt --ablation zero --task ioi --task.validation-size 60 --task.test-size 60 "
      "--core.min-accuracy 0.75 "
      "--core.save core.txt");
  EXPECT_EQ(result["search"]["pool"], 11);
  EXPECT_EQ(result_of("circuit edges core.txt")["edges"], Json({"input->m0", "m0->a10.h7<v>", "a10.h7->logits"}));
  // Unlike in the paper's Table 7, the full model needs the first of them, and can spare both others.
  ASSERT_EQ(result["removals"].size(), 8U);
  for (const Json& row : result["removals"]) {
    EXPECT_EQ(row["accuracy"] > 0.9, row["removed"].empty() || row["removed"][0] != "input->m0") << row;
  }
}

TEST_F(CircuitStudies, ShareTheirSearchesAndMatchDiscover) {
  const Json pairs = result_of(study("pairs --out a"));
  const Ending many = run(study("many --runs 3 --out a"));
  EXPECT_THAT(many.err, AllOf(HasSubstr("cost: 5 runs"), HasSubstr("2 runs already done")));
  EXPECT_THAT((std::array{many.out, content("a/many.md")}), testing::Each(HasSubstr("| first circuits |")));
  const Json sets = read_json(folder / "a/many.json")["sets"];
  EXPECT_EQ(sets[1]["overlap"]["pairs"][0], pairs["sets"][1]["overlap"]["pairs"][0]);

  const Json chain = result_of(
      "circuit discover --config a/searches/model_task.csv_independent/config.ini --runs 3 --repel --threads 1 --out "
      "b");
  EXPECT_EQ(sets[1]["overlap"], chain["overlap"]);
  EXPECT_THAT(error_of(study("pairs --seed 1 --out a")), HasSubstr("--force"));
}

TEST_F(CircuitStudies, AnArrayOrRanksOrASignalChangeNothing) {
  const std::string command = study("pruning-loss") + " --out ";
  const auto overlaps = [](const Json& result) {
    return Json{result["sets"][0]["overlap"], result["sets"][1]["overlap"]};
  };
  const Json alone = overlaps(result_of(command + "alone"));
  EXPECT_EQ(overlaps(result_of(command + "ranks", 2)), alone);

  folder.write("site.ini", "gpus = 1\n");
  EXPECT_THAT(run("submit --site site.ini --dry-run -- " + command + "array").out,
              AllOf(HasSubstr("--array=0-1 "), HasSubstr("--sweep.shares 2"), HasSubstr("--dependency=afterok")));
  for (const char* share : {"1", "0"}) result_of(command + "array --sweep.shares 2 --sweep.share " + share);
  EXPECT_THAT(run(command + "array").err, Not(HasSubstr("edges, done in")));
  EXPECT_EQ(overlaps(read_json(folder / "array/pruning-loss.json")), alone);

  const std::string longer = study("many --runs 20") + " --out ";
  EXPECT_EQ(interrupted(longer + "stopped", "ls stopped/searches/*/circuit-00.json", "kill -USR1 $!").code, 75);
  EXPECT_EQ(overlaps(result_of(longer + "stopped")), overlaps(result_of(longer + "unbroken")));
}

TEST_F(CircuitStudies, EachWritesItsResultAndTables) {
  EXPECT_EQ(result_of(study("acdc-order --ablation mean --out a"))["sets"][0]["ablation"], "mean");
  EXPECT_EQ(result_of(study("linearity --out a"), 2)["ablations"][1]["ablation"], "interchange");
  const Json uniqueness = result_of(study("uniqueness --ablation zero --out a"), 3);
  EXPECT_EQ(uniqueness["verdict"], "task-not-done");  // the model is random
  EXPECT_EQ(uniqueness["sheaves"].size(), 3U);
  EXPECT_NEAR(uniqueness["sets"][2]["circuits"][0]["full_accuracy"],
              1 - uniqueness["sheaves"][0]["full_accuracy"].get<double>(), 1e-9);

  folder.write("core.txt", "input->logits\nm1->logits\n");
  const Json core = result_of(study("core --core.given core.txt --out a"));
  const std::string without = core["without_core"][0]["circuits"][0]["file"];
  EXPECT_EQ(result_of("circuit overlap core.txt a/" + without)["intersection"], 0);
  EXPECT_THAT(content("a/core.md"), HasSubstr("with the core excluded"));
  EXPECT_EQ(read_json(folder / "a/summary.json")["studies"], Json({"acdc-order", "core", "linearity", "uniqueness"}));
}

TEST_F(CircuitStudies, OtherNamesGiveEapOtherEdges) {
  const Json set = result_of(
      "circuit study eap-names --study.size small --ablation interchange --eap.prompts 2 --task.test-size 2 "
      "--task.validation-size 0 --out a")["sets"][0];
  for (const Json& point : set["top_edges"]) {
    EXPECT_LT(point["iou"], 0.95);
    EXPECT_GT(point["iou"], point["layer_chance_iou"]);
  }
}

TEST_F(CircuitStudies, TellTheirCostAndRefuseWhatCannotWork) {
  folder.write("second.csv", content("task.csv"));
  EXPECT_EQ(result_of("circuit study many --model.name model --task task.csv,second.csv --dry-run --out a")["runs"],
            78);
  EXPECT_FALSE(std::filesystem::exists(folder / "a"));
  EXPECT_THAT(error_of(study("pair --out a"), 2), HasSubstr("pairs"));
  EXPECT_THAT(error_of("circuit study uniqueness --out a"), HasSubstr("needs one --task"));
  EXPECT_THAT(error_of(study("eap-names --out a")), HasSubstr("only the built-in IOI"));
  EXPECT_THAT(error_of(study("pairs --discogp.batch 0 --out a")), HasSubstr("discogp.batch"));
  folder.write("other/task.csv", content("task.csv"));
  EXPECT_THAT(error_of(study("pairs --task other/task.csv --out a")), HasSubstr("the same name"));
}

TEST_F(CircuitStudies, CommandsOnCircuitFilesTakeTheirSettingsFromThem) {
  const std::string discover =
      "circuit discover --model.name model --task task.csv --task.check false --method eap --eap.edges 30 ";
  result_of(discover + "--runs 2 --eap.prompts 3 --out a");
  result_of(discover + "--ablation zero --out b");
  const std::string files = " a/circuit-00.json a/circuit-01.json";
  EXPECT_EQ(result_of("circuit census" + files, 2)["edges_in_exactly"][2],
            result_of("circuit overlap" + files)["intersection"]);
  EXPECT_THAT(error_of("circuit core b/circuit-00.json" + files), HasSubstr("Choose one with --ablation"));
  const Json curves = result_of("circuit faithfulness b/circuit-00.json");
  EXPECT_EQ(curves["ablation"], "interchange");
  EXPECT_NEAR(curves["by_score"]["points"][9]["faithfulness"], 1, 1e-4);

  folder.write("<b>.txt", run("circuit edges a/circuit-00.json").out);
  EXPECT_EQ(result_of("circuit overlap '<b>.txt' a/circuit-00.json")["iou"], 1);
  EXPECT_THAT(error_of("circuit faithfulness '<b>.txt' --model.name model --task task.csv"), HasSubstr("no scores"));
  result_of("report '<b>.txt' b/circuit-00.json --out page");
  EXPECT_THAT(content("page/figures/circuits-overlay.svg"), HasSubstr("only &lt;b&gt;"));
  folder.write("site/index.html", "mine");
  EXPECT_THAT(error_of("report b/circuit-00.json --out site"), HasSubstr("index.html was not written by mechgraph"));
}

}  // namespace
}  // namespace mechgraph
