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
  EXPECT_NEAR(alone["explained_variance"], summary["explained_variance"], 0.01);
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

TEST_F(Training, GoesOnFromTheFilesOfTheLastRelease) {
  const std::string training =
      "train --model.name model --sae.hook blocks.1.hook_resid_pre --sae.context-size 32 --corpus.synthetic mixed "
      "--corpus.max-tokens 8000 --train.latents 32 --train.k 6 --train.batch 128 --train.learning-rate 0.01 --threads "
      "1 ";
  folder.copy(fixture("version-1-ledgers/stopped-training"), "stopped");
  EXPECT_THAT(error_of(training + "--out stopped"), HasSubstr("unfinished training of another dictionary"));
  EXPECT_THAT(run(training + "--train.passes 30 --out stopped").err, HasSubstr("resuming"));
  EXPECT_THAT(files_under(folder / "stopped"), Not(testing::Contains(HasSubstr("checkpoint"))));

  for (const std::string release : {"version-1", "version-1-ledgers"}) {
    folder.copy(fixture(release + "/dictionary"), release);
    const Ending ending =
        run(fmt::format("train --config {0}/config.ini --model.name model --out {0} --json", release));
    EXPECT_THAT(ending.err, HasSubstr("already done"));
    // Those releases counted them on the held-out text.
    EXPECT_TRUE(Json::parse(ending.out).at("dead_latents").is_null());
  }
}

TEST_F(Training, CountsDeadLatentsOverTheLastPass) {
  const Json record =
      result_of(replace_all(tiny_training("--corpus.max-tokens 4000 --train.loss-tokens 0 --out d"), "200", "1000"));
  // Of the 200 or so held-out tokens, which are all that it scores, most latents see none.
  EXPECT_GT(result_of("evaluate --sae.name d --corpus.synthetic mixed --corpus.max-tokens 4000")["silent_latents"],
            500);
  EXPECT_LT(record["dead_latents"], 150);
}

TEST_F(Training, TheBatchSuitsAShortTextAndAUselessResultIsRefused) {
  const std::string training = replace_all(tiny_training("--corpus.max-tokens 2000 "), "batch 256", "batch 8192");
  const Ending ending = run(training + "--out d --json");
  EXPECT_THAT(ending.err, HasSubstr("the batch is 40 and not 8,192"));
  EXPECT_GT(Json::parse(ending.out)["explained_variance"], 0.6);
  EXPECT_THAT(error_of(replace_all(training, "train.k 8", "train.k 100") + "--train.min-steps 1 --out useless"),
              AllOf(HasSubstr("is useless"), HasSubstr("2 steps")));
}

TEST_F(Training, EvaluateSamplesTheWholeCorpusWithoutTheRowsThatWereTrainedOn) {
  std::string bits;
  for (int i = 0; i < 400; ++i) bits += fmt::format("{{\"text\": \"{:b}\"}}\n", (i + 1) * 7919);
  folder.write("texts/b.jsonl", bits);
  result_of("corpus --model.name model --corpus.max-tokens 6000 --out texts/a.jsonl");
  const Json record =
      result_of(replace_all(tiny_training("--out d"), "--corpus.synthetic mixed", "--corpus.path texts/a.jsonl"));
  const std::string evaluate = "evaluate --sae.name d --threads 1 --corpus.path ";
  const Json own = result_of(evaluate + "texts/a.jsonl");
  EXPECT_EQ(own["tokens"], record["held_out_tokens"]);
  EXPECT_EQ(own["trained_tokens"], record["training_tokens"]);
  EXPECT_NEAR(own["explained_variance"], record["explained_variance"], 1e-5);

  // The model's loss tells the second file from the first, whose rows would fill this sample.
  const Json other = result_of(evaluate + "texts/b.jsonl");
  const Json both = result_of(evaluate + "texts --evaluate.tokens 3000");
  EXPECT_EQ(both["tokens"], 3000);
  EXPECT_EQ(both["corpus_tokens"], own["corpus_tokens"].get<Index>() + other["corpus_tokens"].get<Index>());
  EXPECT_EQ(both["trained_tokens"], record["training_tokens"]);
  const auto loss_of = [](const Json& result) { return result["spliced"]["clean_loss"].get<double>(); };
  EXPECT_LT(std::abs(loss_of(both) - loss_of(other)), std::abs(loss_of(both) - loss_of(own)) / 3);
  EXPECT_NEAR(loss_of(result_of(evaluate + "texts --evaluate.tokens 3000", 2)), loss_of(both), 1e-9);
}

TEST_F(Training, EachMemberOfASetShowsItsFigureUnlessTheJobIsQuiet) {
  const std::string set = tiny_training("--corpus.max-tokens 4000 --sae.hook blocks.0.hook_mlp_out --out ");
  const Ending told = run(set + "./set");
  EXPECT_THAT(told.err,
              AllOf(testing::ContainsRegex("blocks.0.hook_mlp_out: explained variance [-0-9.]+ at its last step"),
                    testing::ContainsRegex("blocks.1.hook_resid_pre: explained variance [-0-9.]+ at its last step")));
  EXPECT_THAT(told.out, HasSubstr(" ./set: 2 dictionaries"));
  EXPECT_THAT(run(set + "quiet --quiet").err, IsEmpty());
  EXPECT_THAT(error_of(set + "other --quiet --train.k 100000"), HasSubstr("train.k"));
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
