#include <numeric>

#include "cli/program.hpp"
#include "io/safetensors.hpp"

namespace mechgraph {
namespace {

class Precisions : public Program {
 protected:
  /// What the run records that it took.
  std::string taken(const std::string& more, int ranks = 0) const {
    return result_of(collect + more, ranks)["inputs"]["precision"];
  }

  /// One input of the first MLP gets a huge bias, and no weights. That changes little in fp32, but leaves the other
  /// inputs no bits of an integer.
  void spoil_the_model() const {
    const SafetensorsFile file(fixture("tiny-gpt2") / "model.safetensors");
    std::map<std::string, std::vector<float>> values;
    std::vector<NamedFloats> arrays;
    for (const auto& [name, info] : file.tensors()) {
      std::vector<float>& own = values[name];
      own.resize(std::reduce(info.shape.begin(), info.shape.end(), Index{1}, std::multiplies()));
      file.read(name, std::as_writable_bytes(std::span(own)));
      if (name.ends_with("h.0.ln_2.bias")) own.front() = 1e6;
      if (name.ends_with("h.0.mlp.c_fc.weight")) std::fill_n(own.begin(), info.shape.back(), 0);
      arrays.push_back({name, info.shape, own});
    }
    write_safetensors(folder / "model/model.safetensors", arrays);
  }

  const std::string collect =
      "collect --sae.name sae --sae.check false --corpus.synthetic mixed --corpus.max-tokens 3000 --threads 1 ";
};

TEST_F(Precisions, ACpuTakesInt16AndAFolderKeepsWhatItHas) {
  EXPECT_EQ(taken("--out new"), "int16");
  EXPECT_THAT(content("new/config.ini"), HasSubstr("precision = int16"));
  const Json exact = result_of(collect + "--precision fp32 --out exact");
  const auto before = snapshot("exact");
  EXPECT_EQ(taken("--out exact"), "fp32");
  EXPECT_EQ(taken("--precision auto --out exact"), "fp32");
  EXPECT_EQ(snapshot("exact"), before);
  EXPECT_THAT(error_of(collect + "--precision int16 --out exact"), HasSubstr("precision"));

  const Json rounded = result_of(collect + "--out ranks", 2);
  EXPECT_EQ(rounded["activations_checksum"], result_of(collect + "--out new")["activations_checksum"]);
  EXPECT_NE(rounded["activations_checksum"], exact["activations_checksum"]);
  EXPECT_NEAR(rounded["explained_variance"], exact["explained_variance"], 1e-4);
}

TEST_F(Precisions, AModelThatDoesNotBearInt16GetsFp32) {
  spoil_the_model();
  EXPECT_THAT(run(collect + "--out a").err, HasSubstr("so this job takes fp32"));
  EXPECT_EQ(taken("--out a"), "fp32");
  EXPECT_EQ(taken("--out ranks", 2), "fp32");
  EXPECT_EQ(taken("--precision int16 --out asked"), "int16");
}

TEST_F(Precisions, AGpuTakesBf16OnlyForAModelThatIsStoredInIt) {
  const auto planned = [&] {
    return result_of(collect + "--dry-run --dry-run.gpu-memory 80GB --out planned")["machines"][0]["precision"];
  };
  environment = fmt::format("LD_PRELOAD='{}' STAND_IN_MEMORY=8000000000", STAND_IN);
  EXPECT_EQ(planned(), "tf32");
  EXPECT_EQ(taken("--out wide"), "tf32");
  result_of("run --config wide/config.ini --kernel.type role --family.resamples 0 --threads 1 --out wide");
  EXPECT_THAT(run("probe wide 12+7 --device cuda --threads 1 --sae.check false").out, HasSubstr("+"));
  Json config = read_json(folder / "model/config.json");
  config["dtype"] = "bfloat16";
  folder.write("model/config.json", config.dump());
  EXPECT_EQ(planned(), "bf16");
  EXPECT_EQ(taken("--out narrow"), "bf16");
  EXPECT_EQ(taken("--device cpu --out host"), "int16");
}

TEST_F(Precisions, ASubmittedRunGivesItsGpusBackAfterTheCollection) {
  folder.write("site.ini", "gpus = 2\n");
  const Json jobs = Json::parse(run("submit --site site.ini --dry-run --json -- run --sae.name sae --device cuda "
                                    "--corpus.synthetic mixed --out sent")
                                    .out)["jobs"];
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_THAT(jobs[0]["command"].get<std::string>(),
              AllOf(HasSubstr(" collect "), HasSubstr("--gres=gpu"), HasSubstr("--device cuda")));
  EXPECT_THAT(jobs[1]["command"].get<std::string>(), AllOf(HasSubstr("afterok"), HasSubstr("--device cpu"),
                                                           Not(HasSubstr("--gres=gpu")), Not(HasSubstr("cuda"))));
}

}  // namespace
}  // namespace mechgraph
