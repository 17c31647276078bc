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

TEST_F(Training, RefusesWhatCannotWork) {
  EXPECT_THAT(error_of(tiny_training("--out a --corpus.max-tokens 5"), 2), HasSubstr("too few to train"));
  EXPECT_THAT(error_of("train --out a --corpus.synthetic mixed"), HasSubstr("--sae.hook"));
  EXPECT_THAT(error_of("train --out a --corpus.synthetic mixed --train.latents 8"), HasSubstr("train.k (32) is above"));
}

}  // namespace
}  // namespace mechgraph
