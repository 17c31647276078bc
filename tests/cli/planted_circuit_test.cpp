// The commands for faithful circuits, on models whose mechanisms are known.

#include "circuits/planted.hpp"
#include "cli/program.hpp"

namespace mechgraph {
namespace {

const Json planted_path{"input->a0.h1<v>", "a0.h1->m1", "m1->logits"};

class PlantedCircuit : public Program {
 protected:
  /// The corrupt prompts start with a token that has no parity, so that one path alone can give the answer.
  std::string planted(const PlantedPaths& paths) {
    planted_model(models, paths);
    std::string lines;
    for (int i = 0; i < 240; ++i) {
      const std::string rest{static_cast<char>('R' + i % 9), static_cast<char>('R' + i / 40)};
      const Json item{{"prompt", static_cast<char>('*' + i % 40) + rest},
                      {"corrupt", "Z" + rest},
                      {"good", i % 2 == 0 ? "!" : "\""},
                      {"bad", i % 2 == 0 ? "\"" : "!"}};
      lines += item.dump() + "\n";
    }
    folder.write("parity.jsonl", lines);
    return fmt::format(" --model.name {} --task parity.jsonl --threads 1", (models / "model").string());
  }

  Json uniqueness(const PlantedPaths& paths) {
    return result_of("circuit study uniqueness --uniqueness.budgets 100,70,3 --out a" + planted(paths));
  }
  static std::vector<std::string> needed(const Json& parts) {
    std::vector<std::string> names;
    for (const Json& part : parts) {
      if (part["needed"] == true) names.push_back(part["name"]);
    }
    return names;
  }

  const Scratch models;
};

TEST_F(PlantedCircuit, ABareSearchFindsThePathAndItsSize) {
  const std::string command = "circuit discover --anneal.steps 200" + planted({.gain = 10});
  const Json summary = result_of(command + " --out a");
  EXPECT_EQ(summary["method"], "anneal");
  EXPECT_EQ(result_of("circuit edges a/circuit-00.json")["edges"], planted_path);
  const Json& found = summary["circuits"][0];
  EXPECT_EQ(found["converged"], true);
  EXPECT_LT(found["kl"], 1e-3 * found["empty_kl"].get<double>());
  // One edge is no path.
  EXPECT_EQ(found["sizes"].front()["edges"], 0);
  EXPECT_NEAR(found["sizes"].front()["kl"], found["empty_kl"], 1e-4);
  EXPECT_LT(found["sizes"].back()["kl"], 1e-3 * found["empty_kl"].get<double>());
  EXPECT_THAT(content("a/report/figures/circuits-sizes.svg"), HasSubstr("KL from the model"));

  result_of(command + " --out ranks", 2);
  EXPECT_EQ(result_of("circuit edges ranks/circuit-00.json")["edges"], planted_path);
  EXPECT_THAT(run("circuit discover --config a/config.ini --out a").err, HasSubstr("1 runs already done"));
}

TEST_F(PlantedCircuit, AnOptionOfDiscoGpChoosesItEvenAtItsDefault) {
  const std::string command = "circuit discover --out a --force --anneal.steps 5" + planted({.gain = 10});
  EXPECT_EQ(result_of(command + " --discogp.steps 700 --polish false")["method"], "discogp");
  EXPECT_EQ(result_of(command + " --discogp.steps 700 --method anneal")["method"], "anneal");
}

TEST_F(PlantedCircuit, OneMechanismIsUnique) {
  const Json study = uniqueness({.gain = 10});
  EXPECT_EQ(study["verdict"], "unique");
  EXPECT_EQ(study["forced"], 1);
  EXPECT_EQ(study["wrong_answers"]["works"], false);
  EXPECT_THAT(needed(study["common"]["edges"]),
              testing::UnorderedElementsAreArray(planted_path.get<std::vector<std::string>>()));
  EXPECT_THAT(needed(study["common"]["nodes"]), testing::UnorderedElementsAre("a0.h1", "m1"));
  EXPECT_THAT(content("a/uniqueness.md"), HasSubstr("the circuit is unique"));
}

TEST_F(PlantedCircuit, TwoHeadsIntoOneMlpShareThatCore) {
  const Json study = uniqueness({.twin = true, .gain = 10});
  EXPECT_EQ(study["verdict"], "shared-core");
  EXPECT_THAT(needed(study["common"]["edges"]), ElementsAre("m1->logits"));
  EXPECT_THAT(needed(study["common"]["nodes"]), ElementsAre("m1"));
}

TEST_F(PlantedCircuit, TwoSeparateMechanismsAreMany) {
  const Json study = uniqueness({.bypass = true, .gain = 10});
  EXPECT_EQ(study["verdict"], "many");
  EXPECT_EQ(study["forced"], 0);
  EXPECT_THAT(study["common"]["edges"], IsEmpty());
}

TEST_F(PlantedCircuit, AModelThatCannotDoTheTaskGetsNoVerdict) {
  write_parity_task();
  const Json study = result_of(
      "circuit study uniqueness --model.name model --task task.csv --task.check false --anneal.steps 20 "
      "--uniqueness.budgets 50 --threads 1 --out a");
  EXPECT_EQ(study["verdict"], "undecided");
  EXPECT_THAT(study["common"]["edges"], IsEmpty());
}

TEST_F(PlantedCircuit, TheMethodsAreComparedByTheirCurves) {
  const Json sets = result_of("circuit study methods --anneal.steps 100 --out a" + planted({.gain = 10}))["sets"];
  std::vector<std::string> methods;
  for (const Json& set : sets) {
    methods.push_back(set["method"]);
    EXPECT_EQ(set["circuits"][0]["sizes"].size(), 4U);
  }
  EXPECT_THAT(methods, ElementsAre("anneal", "eap-ig", "acdc", "edge-pruning"));
  EXPECT_THAT(content("a/report/figures/methods-sizes.svg"), HasSubstr("edge-pruning"));
}

TEST_F(PlantedCircuit, PatchingFollowsTheSignalAlongItsPath) {
  const std::string command = "circuit patch --precision fp32" + planted({});
  const Json maps = result_of(command + " --out a");
  const auto near = [](const Json& found, const std::vector<double>& shares) {
    EXPECT_THAT(found.get<std::vector<double>>(), testing::Pointwise(testing::DoubleNear(0.02), shares));
  };
  // The first token has the signal before block 0, and the last before block 1.
  near(maps["stream"]["shares"][0], {1, 0, 0});
  near(maps["stream"]["shares"][1], {0, 0, 1});
  near(maps["nodes"]["shares"][0], {0, 1, 0, 0, 0});
  near(maps["nodes"]["shares"][1], {0, 0, 0, 0, 1});
  EXPECT_LT(maps["stream"]["errors"][0][0], 1e-4);
  EXPECT_THAT(content("a/patching.csv"), HasSubstr("node,0,,,a0.h1,"));

  const Json lost = result_of(command + " --direction corrupt --out b", 2);
  near(lost["nodes"]["shares"][0], {0, 1, 0, 0, 0});
  EXPECT_NEAR(lost["nodes"]["logit_diff"], maps["nodes"]["logit_diff"], 1e-4);
  EXPECT_GT(lost["nodes"]["logit_diff"], lost["nodes"]["corrupt_logit_diff"].get<double>() + 2);
}

TEST_F(PlantedCircuit, OnePromptIsPatchedWhicheverAnswerTheModelPrefers) {
  for (const char* answers : {"1,2", "2,1"}) {
    folder.write("t.csv", fmt::format("prompt,corrupt,good,bad\n3+4=,5+4=,{}\n", answers));
    const Json stream = result_of("circuit patch --model.name model --task t.csv --force --out a")["stream"];
    EXPECT_NEAR(stream["shares"][0][0], 1, 1e-2);
    EXPECT_EQ(stream["errors"][0][0], nullptr);
  }
}

TEST_F(PlantedCircuit, PatchingRefusesATaskWithNothingToPatch) {
  const std::string command = "circuit patch --model.name model --task t.csv --out a";
  folder.write("t.csv", "prompt,good,bad\na=,1,2\n");
  EXPECT_THAT(error_of(command), HasSubstr("no corrupt prompt, which patching needs"));
  folder.write("t.csv", "prompt,corrupt,good,bad\na=,a=,1,2\n");
  EXPECT_THAT(error_of(command), HasSubstr("nothing to patch"));
}

}  // namespace
}  // namespace mechgraph
