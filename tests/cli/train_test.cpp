#include "base/strings.hpp"
#include "cli/program.hpp"

namespace mechgraph {
namespace {

using Training = Program;

std::string tiny_training(std::string_view more) {
  return fmt::format(
      "train --model.name model --sae.hook blocks.1.hook_resid_pre --sae.context-size 32 --corpus.synthetic mixed "
      "--train.latents 200 --train.k 8 --train.batch 256 --train.learning-rate 0.005 --threads 1 {}",
      more);
}

TEST_F(Training, MakesADictionaryThatIsAsGoodOnOtherText) {
  const Json record = result_of(tiny_training("--out d"));
  EXPECT_GT(record["explained_variance"], 0.8);
  EXPECT_NEAR(record["l0"], 8, 0.01);
  EXPECT_EQ(record["training_tokens"].get<Index>() + record["held_out_tokens"].get<Index>(), 78'749);
  EXPECT_NEAR(record["held_out_tokens"], 78'749 / 20.0, 300);
  const Json summary = result_of("collect --sae.name d --corpus.synthetic mixed --corpus.seed 5 --out a");
  EXPECT_NEAR(summary["explained_variance"], record["explained_variance"], 0.02);

  EXPECT_THAT(run(tiny_training("--out d")).err, HasSubstr("already done"));
  EXPECT_THAT(error_of(tiny_training("--out d --seed 1")), HasSubstr("--force"));
  result_of("train --config d/config.ini --out again --threads 1");
  EXPECT_TRUE(content("d/sae_weights.safetensors") == content("again/sae_weights.safetensors"));
}

TEST_F(Training, ASmallBufferOnSeveralRanksLearnsAsWell) {
  const Json alone = result_of(tiny_training("--out a"));
  const Json spread = result_of(tiny_training("--out b --train.buffer-tokens 8000"), 3);
  EXPECT_EQ(spread["held_out_tokens"], alone["held_out_tokens"]);
  EXPECT_NEAR(spread["explained_variance"], alone["explained_variance"], 0.02);
  // One rank has no text at all.
  EXPECT_GT(result_of(tiny_training("--out c --corpus.max-tokens 3000"), 2)["l0"], 0);
}

TEST_F(Training, MakesTranscodersThatRunAndEvaluateRead) {
  const std::string training = replace_all(tiny_training("--sae.output-hook hook_mlp_out --corpus.max-tokens 40000"),
                                           "hook_resid_pre", "mlp.hook_in");
  const Json plain = result_of(training + " --out plain", 2);
  const Json skipping = result_of(training + " --out skipping --train.skip");
  EXPECT_GT(plain["explained_variance"], 0.6);
  EXPECT_GT(skipping["explained_variance"], plain["explained_variance"]);
  EXPECT_NEAR(plain["l0"], 8, 0.5);
  EXPECT_EQ(Json::parse(content("skipping/cfg.json"))["architecture"], "jumprelu_skip_transcoder");

  const std::string text = " --corpus.synthetic mixed --corpus.seed 5 --corpus.max-tokens 20000";
  const Json summary = result_of("run --sae.name skipping --kernel.type decoder --out a" + text);
  EXPECT_NEAR(summary["explained_variance"], skipping["explained_variance"], 0.03);
  EXPECT_EQ(summary["inputs"]["output_hook"], "blocks.1.hook_mlp_out");
  EXPECT_FALSE(result_of("collect --config a/config.ini --out b")["health"].contains("overrides"));
  const Json alone = result_of("evaluate --config a/config.ini");
  EXPECT_NEAR(alone["explained_variance"], summary["explained_variance"], 1e-6);
  EXPECT_NEAR(alone["spliced"]["kl_recovered"], skipping["spliced"]["kl_recovered"], 0.03);
  EXPECT_GT(alone["spliced"]["kl_recovered"], 0.6);
  const Json together = result_of("evaluate --sae.name plain skipping" + text, 2)["members"][1];
  EXPECT_NEAR(together["spliced"]["spliced_loss"], alone["spliced"]["spliced_loss"], 1e-6);
  EXPECT_THAT(
      error_of("collect --sae.name plain --sae.hook blocks.0.mlp.hook_in --sae.output-hook hook_mlp_out --out c" +
               text),
      HasSubstr("health check"));
}

TEST_F(Training, MakesADictionaryOfTheHeadsOutputsWhichIsNotCentred) {
  const std::string training = replace_all(tiny_training("--corpus.max-tokens 20000"), "hook_resid_pre", "attn.hook_z");
  EXPECT_GT(result_of(training + " --out z")["spliced"]["kl_recovered"], 0.8);
  const Json config = Json::parse(content("z/cfg.json"));
  EXPECT_EQ(config["reshape_activations"], "hook_z");
  EXPECT_EQ(config["metadata"]["model_from_pretrained_kwargs"]["center_writing_weights"], false);
  EXPECT_THAT(error_of(training + " --out y --sae.center"), HasSubstr("no part of the stream"));
}

TEST_F(Training, GoesWithoutTheLossWhereLaterBlocksAreMissing) {
  std::filesystem::remove(folder.copy(fixture("tiny-llama"), "llama") / "model-00003-of-00003.safetensors");
  const Ending ending = run(replace_all(tiny_training("--corpus.max-tokens 5000 --out d --json"), "--model.name model",
                                        "--model.name llama"));
  EXPECT_THAT(ending.err, HasSubstr("the loss recovered is left out"));
  EXPECT_FALSE(Json::parse(ending.out).contains("spliced"));
}

TEST_F(Training, ResumesFromACheckpointOfTheFirstRelease) {
  folder.copy(fixture("version-1-checkpoint"), "d");
  const Ending ending =
      run("train --model.name model --sae.hook blocks.1.hook_resid_pre --sae.context-size 16 --corpus.synthetic mixed "
          "--train.latents 64 --train.k 4 --train.batch 64 --train.passes 4 --threads 1 --out d --json");
  EXPECT_THAT(ending.err, HasSubstr("resuming"));
  // What that release reached without a break.
  EXPECT_NEAR(Json::parse(ending.out)["explained_variance"], 0.795, 0.002);
}

TEST_F(Training, RefusesWhatCannotWork) {
  EXPECT_THAT(error_of(tiny_training("--out a --corpus.max-tokens 5"), 2), HasSubstr("too few to train"));
  EXPECT_THAT(error_of(tiny_training("--out a --train.skip")), HasSubstr("--sae.output-hook"));
  EXPECT_THAT(error_of(tiny_training("--out a --sae.output-hook blocks.0.hook_mlp_out")), HasSubstr("must come after"));
  EXPECT_THAT(error_of("train --out a --corpus.synthetic mixed"), HasSubstr("--sae.hook"));
  EXPECT_THAT(error_of("train --out a --corpus.synthetic mixed --train.latents 8"), HasSubstr("train.k (32) is above"));
}

}  // namespace
}  // namespace mechgraph
