#include "cli/program.hpp"

namespace mechgraph {
namespace {

/// What a tiny model's blocks allow.
struct FamilyCase {
  std::string model;
  Index last_block;
  /// Empty where the command works, and else a part of its refusal.
  std::string no_circuits, no_graphs;
};

class EveryFamily : public Program, public testing::WithParamInterface<FamilyCase> {};

TEST_P(EveryFamily, RunsEveryCommandOrIsRefusedByName) {
  const auto& [model, last_block, no_circuits, no_graphs] = GetParam();
  folder.copy(fixture(model), "own");
  write_parity_task();
  const std::string text = " --corpus.synthetic mixed --corpus.max-tokens 3000 --threads 1 ";
  const std::string train =
      "train --model.name own --sae.context-size 32 --train.latents 32 --train.k 6 --train.batch 64 "
      "--train.passes 4 --train.learning-rate 0.01 --train.loss-tokens 0" +
      text;
  const std::string blocks = fmt::format("--sae.hook 'blocks.{{0..{}}}.", last_block);
  result_of(train + "--sae.hook blocks.1.hook_resid_post --out stream");
  EXPECT_GT(result_of("run --sae.name stream --family.resamples 0 --out run" + text)["explained_variance"], 0.2);
  EXPECT_THAT(run("evaluate --sae.name stream" + text).out, HasSubstr("KL"));

  const std::string task = " --model.name own --task task.csv --task.check false --threads 1 ";
  result_of("circuit features --sae.name stream --sae.check false --out effects" + task);
  const std::string discover = "circuit discover --method eap-ig --out circuits" + task;
  if (no_circuits.empty()) {
    result_of(discover);
    result_of(train + blocks + "attn.hook_z' " + blocks + "hook_mlp_out' --out nodes");
    result_of("circuit explain circuits/circuit-00.json --sae.name nodes --sae.check false --out explained" + task);
  } else {
    EXPECT_THAT(error_of(discover), HasSubstr(no_circuits));
  }

  result_of(train + blocks + "mlp.hook_in' --sae.output-hook hook_mlp_out --out transcoders");
  const std::string attribute =
      "attribute 'the sum 12+7' --sae.name transcoders --sae.check false --threads 1 --out graph";
  if (no_graphs.empty()) {
    EXPECT_GT(result_of(attribute)["graph"]["completeness"], 0.1);
  } else {
    EXPECT_THAT(error_of(attribute), HasSubstr(no_graphs));
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryFamily,
                         testing::Values(FamilyCase{"tiny-gemma2", 1}, FamilyCase{"tiny-olmo3", 1},
                                         FamilyCase{"tiny-gpt-oss-mxfp4", 1},
                                         FamilyCase{"tiny-qwen3.5", 2, "DeltaNet", "DeltaNet"},
                                         FamilyCase{"tiny-gemma4-small", 3}),
                         [](const auto& each) { return std::to_string(each.index); });

}  // namespace
}  // namespace mechgraph
