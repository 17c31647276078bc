#include <boost/crc.hpp>

#include "cli/program.hpp"
#include "engine/edge_graph/edge_graph.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

class Circuits : public Program {
 protected:
  Circuits() { write_parity_task(); }

  static std::string discover(std::string_view more) {
    return fmt::format(
        "circuit discover --model.name model --task task.csv --task.check false --threads 1 --discogp.batch 7 {}",
        more);
  }
  Json edges_of(const std::string& file) const { return read_json(folder / file)["edges"]; }
};

TEST_F(Circuits, RealGpt2HasTheKnownLogitDifferences) {
  const Json known = read_json(fixture("masked-gpt2.json"));
  folder.write("items.json", known["items"].dump());
  const EdgeGraph graph({12, 12, false, 768});
  std::string hashed;
  for (Index edge = 0; edge < graph.edges(); ++edge) {
    const std::string name = graph.edge_name(edge);
    boost::crc_32_type crc;
    crc.process_bytes(name.data(), name.size());
    if (crc.checksum() % 10 == 0) hashed += name + "\n";
  }
  for (const auto& [edges, name, complement] :
       {std::tuple<std::string, std::string, std::string>{"", "empty", "full"},
        {"input->m0\nm0->a10.h7<v>\na10.h7->logits\n", "three_edges", "three_edges_complement"},
        {hashed, "crc32_mod_10_zero", "crc32_mod_10_nonzero"}}) {
    folder.write("edges.txt", edges);
    for (const std::string& which : {name, complement}) {
      // The default, int16, moves a logit difference by at most 0.012.
      const auto [precision, tolerance] = which == name ? std::pair("fp32", 1e-3) : std::pair("auto", 0.03);
      const Json scores =
          result_of(fmt::format("circuit evaluate edges.txt --task items.json --task.check false --ablation zero "
                                "--complement {} --precision {}",
                                which != name, precision));
      EXPECT_EQ(scores["edges"], known["circuits"][which]["edges"]);
      EXPECT_THAT(scores["logit_diffs"].get<std::vector<double>>(),
                  testing::Pointwise(testing::DoubleNear(tolerance),
                                     known["circuits"][which]["logit_diff"].get<std::vector<double>>()))
          << which;
    }
  }
}

TEST_F(Circuits, ThePapersThreeEdgesDoIoi) {
  folder.write("three.txt", "input->m0\nm0->a10.h7<v>\na10.h7->logits\n");
  const Json scores = result_of("circuit evaluate three.txt --task ioi --ablation zero");
  EXPECT_EQ(scores["items"], 1000);
  EXPECT_THAT(scores["accuracy"].get<double>(), AllOf(testing::Ge(0.82), testing::Le(0.91)));
  EXPECT_THAT(scores["complement_accuracy"].get<double>(), AllOf(testing::Ge(0.25), testing::Le(0.38)));
}

TEST_F(Circuits, ScoresAgreeOnOneTwoAndThreeRanks) {
  for (const char* method :
       {"--method eap-ig --ablation mean",
        "--ablation zero --runs 2 --repel --discogp.steps 5 --polish.rounds 2 --polish.steps 2", "--method acdc"}) {
    result_of(discover(fmt::format("{} --force --out 1", method)));
    const Json alone = edges_of("1/circuit-00.json");
    for (const int ranks : {2, 3}) {
      result_of(discover(fmt::format("{} --force --out {}", method, ranks)), ranks);
      const Json spread = edges_of(fmt::format("{}/circuit-00.json", ranks));
      for (const auto& [name, edge] : alone.items())
        EXPECT_NEAR(spread[name]["score"], edge["score"], 1e-3) << method << name;
    }
  }
  // Independent runs go to different ranks whole, and so are the same to the bit.
  result_of(discover("--runs 3 --discogp.steps 20 --polish.rounds 2 --out a"));
  result_of(discover("--runs 3 --discogp.steps 20 --polish.rounds 2 --out b"), 2);
  EXPECT_EQ(edges_of("a/circuit-01.json"), edges_of("b/circuit-01.json"));
  EXPECT_NE(edges_of("a/circuit-01.json"), edges_of("a/circuit-02.json"));
}

TEST_F(Circuits, AKilledRunResumesToTheSameCircuit) {
  const std::string command = discover("--discogp.steps 400 --polish.rounds 3 --checkpoint-steps 10 --out ");
  result_of(command + "unbroken");
  EXPECT_EQ(interrupted(command + "killed", "ls killed/*.safetensors", "kill -USR1 $!").code, 75);
  folder.write("mark", "");
  EXPECT_EQ(
      interrupted(command + "killed", "find killed -name '*.safetensors' -newer mark | grep -q .", "kill -9 $!").code,
      killed);
  const Ending resumed = run(command + "killed");
  EXPECT_THAT(resumed.err, HasSubstr("resuming"));
  EXPECT_EQ(edges_of("killed/circuit-00.json"), edges_of("unbroken/circuit-00.json"));
  EXPECT_EQ(files_under(folder / "killed"), files_under(folder / "unbroken"));
  EXPECT_THAT(files_under(folder / "killed"), Not(testing::Contains(HasSubstr("safetensors"))));
}

TEST_F(Circuits, RepulsionKeepsAwayFromEarlierRuns) {
  const std::string command = discover(
      "--ablation zero --runs 2 --discogp.steps 60 --discogp.sparsity-peak 0 --discogp.sparsity-start 0 "
      "--discogp.initial-logit 0.1 "
      "--discogp.node-weight 0 --discogp.patience 0 --discogp.learning-rate 0.07 ");
  EXPECT_GT(result_of(command + "--out a --polish false")["overlap"]["iou"], 0.15);
  EXPECT_LT(
      result_of(command + "--out b --polish false --repel --max-overlap none --discogp.overlap 100")["overlap"]["iou"],
      0.05);
  const Json budgeted = result_of(command + "--out c --repel --max-overlap 0.05 --polish.rounds 1 --polish.steps 1");
  EXPECT_LE(budgeted["overlap"]["iou"], 0.05);
  EXPECT_EQ(budgeted["circuits"][1]["largest_iou"], budgeted["overlap"]["iou"]);
}

TEST_F(Circuits, APolishTakesItsSettingFromTheFileAndScoresBeforeAndAfter) {
  const Json found = result_of(discover("--method eap --eap.edges 80 --task.seed 3 --out a"))["circuits"][0];
  const std::string polish = "circuit polish a/circuit-00.json --task.check false --polish.steps 5 --polish.edges 20 ";
  const Json summary = result_of(polish + "--out b", 2);
  const Json& polished = summary["circuits"][0];
  EXPECT_EQ(summary["ablation"], "interchange");
  EXPECT_LE(polished["edges"], 20);
  EXPECT_EQ(polished["unpolished"]["edges"], found["edges"]);
  EXPECT_NEAR(polished["unpolished"]["logit_diff"], found["logit_diff"], 1e-5);
  EXPECT_EQ(result_of("circuit overlap a/circuit-00.json b/circuit-00.json")["intersection"], polished["edges"]);
  EXPECT_THAT(run("circuit discover --config b/config.ini --out b").err, HasSubstr("1 runs already done"));
  // Split anew, most test prompts are ones that the first search trained on.
  const Json resplit = result_of(polish + "--task.seed 4 --out c")["circuits"][0];
  EXPECT_LT(resplit["items"], found["items"]);
  EXPECT_EQ(result_of("circuit evaluate c/circuit-00.json")["items"], resplit["items"]);
}

TEST_F(Circuits, ACircuitFileKnowsHowItIsScored) {
  const std::string command = discover("--method eap --eap.edges 40 --task.seed 3 --task.prepend-bos --out a");
  const Json found = result_of(command)["circuits"][0];
  const Json scores = result_of("circuit evaluate a/circuit-00.json");
  for (const char* key : {"edges", "items", "accuracy"}) EXPECT_EQ(scores[key], found[key]) << key;
  EXPECT_NEAR(scores["kl"], found["kl"], 1e-5);
  EXPECT_EQ(result_of("circuit evaluate a/circuit-00.json --split all")["items"], 47);
  EXPECT_EQ(result_of("circuit evaluate a/circuit-00.json --exclude a/circuit-00.json")["edges"], 0);

  EXPECT_THAT(run(command + " --runs 2").err, HasSubstr("1 runs already done"));
  EXPECT_THAT(run("circuit discover --config a/config.ini --out a").err, HasSubstr("2 runs already done"));
  EXPECT_THAT(error_of(command + " --eap.prompts 5"), HasSubstr("--force"));
  EXPECT_EQ(result_of("circuit overlap a/circuit-00.json a/circuit-00.json")["iou"], 1);
  std::filesystem::remove_all(folder / "a/report");
  result_of("report a");
  EXPECT_THAT(content("a/report/figures/circuits-circuit-01.dot"), HasSubstr("digraph"));

  Json foreign = read_json(folder / "a/circuit-00.json");
  foreign.erase("mechgraph");
  folder.write("foreign.json", foreign.dump());
  const std::string evaluate = "circuit evaluate foreign.json --model.name model --task task.csv --task.check false";
  EXPECT_THAT(error_of(evaluate), HasSubstr("--ablation"));
  EXPECT_THAT(run(evaluate + " --ablation interchange").out, HasSubstr("with BOS"));
  folder.copy(fixture("tiny-neox"), "other");
  EXPECT_THAT(error_of("circuit evaluate a/circuit-00.json --model.name other", 2), HasSubstr("another model"));
}

TEST_F(Circuits, AnEmptyCircuitIsAResult) {
  const Json summary = result_of(discover("--method eap --eap.edges 0 --runs 2 --out a"));
  EXPECT_EQ(summary["circuits"][0]["edges"], 0);
  EXPECT_EQ(summary["circuits"][0]["accuracy"], summary["circuits"][0]["empty_accuracy"]);
}

TEST_F(Circuits, RefuseWhatCannotWork) {
  folder.write("plain.csv", "prompt,good,bad\na=,1,2\n");
  folder.write("edges.txt", "input->m7\n");
  const std::string on_plain = "circuit discover --model.name model --task plain.csv --out a";
  EXPECT_THAT(error_of(on_plain + " --ablation interchange", 2), HasSubstr("line 2: there is no corrupt prompt"));
  EXPECT_THAT(error_of(on_plain + " --task.check false", 2), HasSubstr("too few different prompts"));
  EXPECT_THAT(error_of(discover("--out a --exclude edges.txt"), 3), HasSubstr("is no edge"));
  EXPECT_THAT(error_of(discover("--out a --method acdc --repel")), HasSubstr("DiscoGP"));
  EXPECT_THAT(error_of(discover("--out a --method eap --eap.loss kl")), HasSubstr("eap-ig"));
  EXPECT_THAT(error_of(discover("--out a --method acdc --loss task")), HasSubstr("--acdc.loss"));
}

}  // namespace
}  // namespace mechgraph
