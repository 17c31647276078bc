#include "cli/program.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::IsEmpty;

class DryRun : public Program {
 protected:
  /// It must succeed, and change no file.
  Json plan_of(const std::string& command, int ranks = 0) const {
    const auto before = snapshot(".");
    Json plan = result_of(command + " --dry-run", ranks);
    EXPECT_EQ(snapshot("."), before) << command;
    return plan;
  }

  /// The job, its dry run and `submit` must all refuse it, in the same words.
  void expect_refused(const std::string& command, const std::string& cause) const {
    const auto last_line = [](const std::string& text) { return text.substr(text.rfind("error: ")); };
    const std::string error = last_line(error_of(command));
    EXPECT_THAT(error, HasSubstr(cause));
    EXPECT_EQ(last_line(error_of(command + " --dry-run")), error);
    folder.write("site.ini", "");
    EXPECT_EQ(last_line(error_of("submit --site site.ini --dry-run -- " + command)), error);
  }

  static std::vector<std::string> stages_of(const Json& plan) {
    std::vector<std::string> names;
    for (const Json& stage : plan["stages"]) names.push_back(stage["name"]);
    return names;
  }

  double bytes_under(const std::string& name) const {
    double bytes = 0;
    for (const std::string& file : files_under(folder / name)) bytes += fs::file_size(folder / name / file);
    return bytes;
  }

  /// `big`: only the configs of a model of Llama-3.3-70B's sizes, and `big-sae` of a dictionary after its block 50.
  void write_large_configs() const {
    folder.write("big/config.json", R"({"model_type": "llama", "hidden_size": 8192, "intermediate_size": 28672,
        "num_hidden_layers": 80, "num_attention_heads": 64, "num_key_value_heads": 8, "vocab_size": 128256,
        "max_position_embeddings": 131072, "bos_token_id": 128000, "hidden_act": "silu", "rms_norm_eps": 1e-5,
        "rope_theta": 500000.0, "tie_word_embeddings": false})");
    folder.write("big-sae/cfg.json", R"({"architecture": "topk", "d_in": 8192, "d_sae": 65536, "k": 121,
        "metadata": {"model_name": "big", "hook_name": "blocks.50.hook_resid_post", "context_size": 1024}})");
  }

  const std::string corpus = " --corpus.synthetic mixed --corpus.max-tokens 6000 --threads 1 ";
  const std::string large =
      "collect --sae.name big-sae --corpus.synthetic mixed --corpus.max-tokens 1e8 --precision bf16 --out a ";
  const std::string task = " --model.name model --task task.csv --task.check false --threads 1 ";
};

TEST_F(DryRun, ARunsPlanHasOnlyWhatIsLeftToDo) {
  const std::string options = " --sae.name sae --out a --family.resamples 0" + corpus;
  const Json plan = plan_of("run" + options);
  EXPECT_THAT(stages_of(plan), ElementsAre("collect", "graphs", "profiles", "motifs", "maps", "logits", "report"));
  EXPECT_EQ(plan["tokens"], 6000);
  result_of("collect" + options);
  EXPECT_NEAR(plan["stages"][0]["disk_bytes"].get<double>() / bytes_under("a/activations"), 1, 0.1);
  EXPECT_THAT(stages_of(plan_of("collect" + options)), IsEmpty());
  EXPECT_EQ(stages_of(plan_of("run" + options)).front(), "graphs");
  result_of("run" + options);
  EXPECT_THAT(run("run --dry-run" + options).out, HasSubstr("Nothing is left to do"));
  EXPECT_THAT(stages_of(plan_of("run --cluster.count 3" + options)), ElementsAre("maps", "report"));
  EXPECT_THAT(stages_of(plan_of("run --activations a --out b")), Not(Contains("collect")));
  EXPECT_THAT(stages_of(plan_of("probe a 'one two'")), ElementsAre("probe"));
  EXPECT_LT(plan_of("probe a 'one two'")["host_bytes"], plan_of("probe a 'one two three four five six'")["host_bytes"]);
  expect_refused("probe a ''", "no tokens");
}

TEST_F(DryRun, ALargeModelIsPlannedFromItsConfigForAGpuThatIsNotHere) {
  write_large_configs();
  const Json whole = plan_of(large + "--device cuda");
  // 51 blocks of 855,638,016 weights, an embedding in fp32, and a dictionary of two matrices.
  const double weights = 51 * 855'638'016.0;
  EXPECT_NEAR(whole["flop"].get<double>() / (2e8 * (weights + 8192.0 * 65'536)), 1.01, 0.01);
  EXPECT_GT(whole["device_bytes"], 2 * weights + 4 * 8192.0 * 128'256 + 6 * 8192.0 * 65'536);
  EXPECT_NEAR(whole["disk_bytes"].get<double>(), 1e8 * (12 + 8 * 121), 1e7);
  EXPECT_TRUE(whole["machines"][0]["budget_bytes"].is_null());
  EXPECT_THAT(whole["warnings"].dump(), HasSubstr("cannot start without"));

  const Json shared =
      plan_of(large + "--dry-run.gpu-memory 80GB --dry-run.nodes 2 --dry-run.ranks 4 --dry-run.tflops 300");
  EXPECT_EQ(shared["machines"][0]["budget_bytes"], 74e9);
  EXPECT_LE(shared["device_bytes"], 74e9);
  EXPECT_THAT(shared["notes"].dump(), HasSubstr("in turn"));
  EXPECT_DOUBLE_EQ(shared["seconds"], whole["flop"].get<double>() / (8 * 300e12));
  EXPECT_THAT(error_of(large + "--dry-run --device cuda --memory 2GB"), HasSubstr("no room"));
  EXPECT_THAT(error_of(large + "--dry-run.ranks 4"), HasSubstr("Add --dry-run"));
  EXPECT_THAT(error_of(large), HasSubstr("sae_weights.safetensors"));
}

TEST_F(DryRun, SubmitPlansForTheSitesNodes) {
  write_large_configs();
  folder.write("site.ini", "nodes = 2\ngpus = 4\ngpu-memory = 80GB\nmemory = 16G\n");
  const Json plan = Json::parse(run("submit --site site.ini --json -- " + large + "--dry-run").out);
  EXPECT_EQ(plan["machines"][0]["ranks"], 8);
  EXPECT_THAT(plan["warnings"].dump(), HasSubstr("host's memory"));
  // Without the command's own --dry-run, it must find all that the job needs.
  EXPECT_THAT(error_of("submit --site site.ini --dry-run -- " + large), HasSubstr("sae_weights.safetensors"));

  const std::string small = "submit --site site.ini --dry-run -- collect --sae.name sae --out a" + corpus;
  EXPECT_THAT(run(small).out, AllOf(HasSubstr("# machine"), HasSubstr("8 GPUs"), HasSubstr("\nsbatch")));
  folder.write("site.ini", "gpus = 1\ngpu-memory = 1GB\n");
  EXPECT_THAT(error_of(small), AllOf(HasSubstr("no room"), HasSubstr("1.0 GB of the GPU")));
}

TEST_F(DryRun, RefusesWhatTheJobWouldInItsWords) {
  const std::string sae = " --sae.name sae" + corpus;
  expect_refused("collect --out a --sae.hook blocks.9.hook_resid_pre" + sae, "blocks.9");
  expect_refused("run --out a --memory 1MB" + sae, "no room");
  expect_refused("evaluate --memory 1MB" + sae, "no room");
  const std::string train = "train --model.name model --sae.hook blocks.1.hook_resid_pre --sae.context-size 32 --out t";
  expect_refused(train + " --memory 20MB --train.latents 100000" + corpus, "--train.latents");
  folder.write("short.txt", "one");
  expect_refused(train + " --corpus.path short.txt", "too few");
  write_parity_task();
  expect_refused("circuit discover --out c --rename" + task, "built-in IOI");
  folder.write("none.txt", "");
  expect_refused("circuit faithfulness none.txt" + task, "scores");

  // Results of the same config and corpus, but of other weights.
  result_of("collect --out a" + sae);
  std::string weights = content("sae/sae_weights.safetensors");
  weights[weights.size() - 4] ^= 1;
  folder.write("sae/sae_weights.safetensors", weights);
  expect_refused("collect --out a" + sae, "activations of another");
  EXPECT_THAT(stages_of(plan_of("collect --out a --force" + sae)), ElementsAre("collect"));
}

TEST_F(DryRun, ALongCorpusIsSizedFromItsStart) {
  std::string lines;
  for (int i = 0; lines.size() < 12'000'000; ++i)
    lines += fmt::format("{{\"text\": \"line {} of a text that is long enough\"}}\n", 100'000 + i);
  folder.write("long.jsonl", lines);
  folder.write("part.jsonl", lines.substr(0, lines.find('\n', lines.size() / 100) + 1));
  const std::string command = "collect --sae.name sae --threads 1 --out a --corpus.path ";
  const Json plan = plan_of(command + "long.jsonl");
  EXPECT_THAT(plan["notes"].dump(), HasSubstr("its start"));
  EXPECT_NEAR(plan["tokens"].get<double>() / result_of(command + "part.jsonl")["tokens"].get<double>(), 100, 3);
}

TEST_F(DryRun, TrainingAndWhatUsesItsTranscoders) {
  const std::string train =
      "train --model.name model --sae.context-size 32 --train.latents 48 --train.k 6 --train.batch 128 "
      "--train.learning-rate 0.01 --sae.hook 'blocks.{0..1}.mlp.hook_in' --sae.output-hook hook_mlp_out --out tc" +
      corpus;
  const Json plan = plan_of(train);
  EXPECT_THAT(stages_of(plan), ElementsAre("train", "loss recovered"));
  EXPECT_GT(plan["passing_disk_bytes"], plan["disk_bytes"]);
  result_of(train);
  EXPECT_THAT(stages_of(plan_of(train)), IsEmpty());
  EXPECT_THAT(stages_of(plan_of("evaluate --sae.name sae" + corpus)), ElementsAre("evaluate"));
  expect_refused("evaluate --sae.name tc --corpus.synthetic mixed --corpus.max-tokens 31", "trained");

  const std::string attribute = "attribute 'the sum 12+7=' --sae.name tc --threads 1 --out g";
  EXPECT_THAT(stages_of(plan_of(attribute)), ElementsAre("matrices", "groups"));
  result_of(attribute);
  EXPECT_THAT(stages_of(plan_of(attribute + " --intervene group:0")), ElementsAre("experiments"));
  write_parity_task();
  EXPECT_THAT(stages_of(plan_of("circuit features --sae.name tc --out e" + task)),
              ElementsAre("effects", "ablations", "curve"));
}

TEST_F(DryRun, CircuitsAndSweeps) {
  write_parity_task();
  const std::string discover = "circuit discover --method eap --eap.edges 30 --eap.prompts 3 --out a" + task;
  const Json two = plan_of(discover + "--runs 2");
  EXPECT_EQ(two["runs"], 2);
  EXPECT_DOUBLE_EQ(plan_of(discover + "--runs 2", 2)["seconds"], two["seconds"].get<double>() / 2);
  const auto flop_of = [&](const std::string& method) {
    return plan_of("circuit discover --eap.prompts 3 --out a --method " + method + task)["flop"].get<double>();
  };
  EXPECT_GT(flop_of("eap"), 2 * flop_of("eap --eap.edges 30"));
  EXPECT_GT(flop_of("eap-ig --eap.edges 30"), flop_of("eap --eap.edges 30"));
  result_of(discover);
  EXPECT_DOUBLE_EQ(plan_of(discover + "--runs 2")["flop"], two["flop"].get<double>() / 2);
  for (const char* command : {"evaluate", "census", "core", "faithfulness", "polish --out p"})
    EXPECT_GT(plan_of(fmt::format("circuit {} a/circuit-00.json", command))["flop"], 0) << command;
  EXPECT_EQ(plan_of("circuit census a/circuit-00.json --census.necessary false")["flop"], 0);

  // Three tasks share one collection.
  const Json one = plan_of("run --sae.name sae --out r" + corpus);
  const Json sweep = plan_of("sweep --sae.name sae --vary.graph.window 5,10,15 --out grid" + corpus);
  EXPECT_EQ(sweep["stages"][0], one["stages"][0]);
  EXPECT_EQ(sweep["stages"][1]["disk_bytes"], 3 * one["stages"][1]["disk_bytes"].get<Index>());
  EXPECT_THAT(stages_of(plan_of("sweep collect --sae.name sae --vary.seed 1,2 --out grid" + corpus)),
              ElementsAre("collect"));
}

}  // namespace
}  // namespace mechgraph
