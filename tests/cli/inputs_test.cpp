#include "cli/program.hpp"

namespace mechgraph {
namespace {

using Inputs = Program;

TEST_F(Inputs, InspectSaysWhereEachSettingCameFrom) {
  folder.copy(fixture("published/sparsify"), "published");
  const Json found = result_of("inspect --sae.name published/layers.1.mlp --model.name model");
  EXPECT_EQ(found["reads"], "blocks.1.hook_mlp_out");
  EXPECT_EQ(found["settings"]["kind"]["value"], "GroupMax, k = 4");
  EXPECT_EQ(found["settings"]["hook"]["from"], "the folder's name");
  EXPECT_EQ(found["settings"]["model"]["from"], "an option");
  EXPECT_THAT(found["settings"]["context_size"]["from"].get<std::string>(), testing::EndsWith("published/config.json"));
  const Ending unfit = run("inspect --sae.name published/layers.1 --model.name model --sae.hook layers.7");
  EXPECT_EQ(unfit.code, 2);
  EXPECT_THAT(unfit.out, AllOf(HasSubstr("TopK"), HasSubstr("blocks 0 to 1")));
}

TEST_F(Inputs, ADictionaryThatIsFedWronglyIsWarnedOf) {
  folder.copy(fixture("tiny-llama"), "llama");
  const std::string text = " --corpus.synthetic mixed --corpus.max-tokens 30000";
  result_of(
      "train --model.name llama --sae.hook layers.1.mlp --sae.context-size 32 --train.latents 128 --train.k 16 "
      "--train.batch 64 --out own" +
      text);
  const Ending right = run("collect --sae.name own --out right" + text);
  EXPECT_THAT(right.err, AllOf(HasSubstr("health: L0"), Not(HasSubstr("warning"))));
  const Ending wrong = run("collect --sae.name own --sae.scale 1e-3 --out wrong" + text);
  EXPECT_EQ(wrong.code, 0);
  EXPECT_THAT(wrong.err, AllOf(HasSubstr("DOES NOT RECONSTRUCT"), HasSubstr("0.001 (from an option)")));
  EXPECT_THAT(wrong.out, HasSubstr("TOO LOW"));
}

TEST_F(Inputs, DelphisCacheIsImportedForARun) {
  folder.copy(fixture("delphi"), "cache");
  folder.copy(fixture("tiny-neox"), "neox");
  EXPECT_THAT(error_of("run --activations cache/layers.1 --out run"), HasSubstr("import delphi"));
  EXPECT_EQ(result_of("import delphi cache --model.name neox --out imported", 2)["tokens"], 48);
  EXPECT_EQ(result_of("run --activations imported --select.max-fraction 1 --cluster.count 2 --out run")["d_sae"], 10);
}

}  // namespace
}  // namespace mechgraph
