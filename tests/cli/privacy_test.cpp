// Results tell nobody what their inputs did not.

#include "cli/program.hpp"

namespace mechgraph {
namespace {

class Privacy : public Program {
 protected:
  Privacy() { result_of("corpus --model.name model --corpus.max-tokens 5000 --out text.jsonl"); }

  /// What the group and others may do with any file or folder under it.
  std::filesystem::perms granted_in(const std::string& name) const {
    using std::filesystem::perms;
    perms all = std::filesystem::status(folder / name).permissions();
    std::error_code no_folder;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / name, no_folder))
      all |= entry.status().permissions();
    return all & (perms::group_all | perms::others_all);
  }
};

TEST_F(Privacy, ResultsAreNoMoreReadableThanTheirCorpus) {
  using std::filesystem::perms;
  environment = "sh -c 'umask 022; exec \"$@\"' sh";
  const std::string on_text = " --sae.name sae --corpus.path text.jsonl --family.resamples 2";
  std::filesystem::permissions(folder / "text.jsonl", static_cast<perms>(0644));
  result_of("run --out open" + on_text);
  EXPECT_NE(granted_in("open/features.csv") & perms::others_read, perms::none);

  std::filesystem::permissions(folder / "text.jsonl", static_cast<perms>(0600));
  for (const auto& [out, command] :
       std::vector<std::pair<std::string, std::string>>{{"a", "run" + on_text},
                                                        {"b", "run --activations a --family.resamples 2"},
                                                        {"c", "sweep --vary.seed 1" + on_text},
                                                        {"d",
                                                         "train --model.name model --sae.hook h.0 --sae.context-size "
                                                         "32 --train.latents 64 --corpus.path text.jsonl"},
                                                        {"e", "report a"},
                                                        {"f", "export graphs a --family 0"},
                                                        {"g.npz", "export map a"},
                                                        {"h.csv", "compare open a"}}) {
    result_of(fmt::format("{} --out {}", command, out), out == "a" ? 2 : 0);
    EXPECT_EQ(granted_in(out), perms::none) << command;
  }
  result_of("study a cutoffs");
  EXPECT_EQ(granted_in("a"), perms::none);
}

TEST_F(Privacy, TheSitesSetUpIsPrivate) {
  std::filesystem::permissions(folder.write("bin/sbatch", "#!/bin/sh\necho 7\n"), std::filesystem::perms::owner_all);
  folder.write("site.ini", "setup = export HF_TOKEN=secret\n");
  environment = "PATH=$PWD/bin:$PATH";
  const Ending ending = run("submit --site site.ini -- collect --sae.name sae --corpus.path text.jsonl --out a");
  ASSERT_EQ(ending.code, 0) << ending.err;
  EXPECT_THAT(content("a/slurm/site.sh"), HasSubstr("secret"));
  EXPECT_EQ(granted_in("a/slurm/site.sh"), std::filesystem::perms::none);
}

TEST_F(Privacy, FilesThatPeoplePublishHoldNoAbsolutePath) {
  write_own_task();
  const std::string here = folder.path();
  folder.write("off.txt", "input->m0\n");
  result_of(
      fmt::format("train --model.name {0}/model --sae.hook h.0 --sae.context-size 32 --corpus.path {0}/text.jsonl "
                  "--train.latents 64 --out {0}/out/d",
                  here));
  result_of(
      fmt::format("run --sae.name {0}/out/d --corpus.path {0}/text.jsonl --family.resamples 2 --out {0}/out/r", here));
  result_of(fmt::format("study {}/out/r code cutoffs", here));
  const std::string on_task = fmt::format(" --model.name {0}/model --task {0}/own.csv --discogp.steps 5", here);
  result_of(
      fmt::format("circuit discover --exclude {0}/off.txt --avoid {0}/off.txt --out {0}/out/c{1}", here, on_task));
  result_of(fmt::format("circuit study pairs --study.size small --out {}/out/s{}", here, on_task));
  result_of(fmt::format(
      "sweep --vary.sae.name {0}/sae,{0}/out/d --corpus.path {0}/text.jsonl --family.resamples 2 --out {0}/out/w",
      here));
  result_of(fmt::format("report {0}/out/c/circuit-00.json {0}/off.txt --out {0}/out/report", here));
  environment = R"(sh -c 'exec "$0" "$@" >out/circuit-list.txt')";
  EXPECT_EQ(run("circuit edges out/c/circuit-00.json").code, 0);
  environment.clear();
  Index published = 0;
  for (const std::string& name : files_under(folder / "out")) {
    if (name.find("report/") == std::string::npos && name.find("circuit-") == std::string::npos && name != "d/cfg.json")
      continue;
    ++published;
    EXPECT_EQ(content("out/" + name).find(folder.path().filename()), std::string::npos) << name;
  }
  EXPECT_GT(published, 50);

  // The relative ones still lead to the inputs, after a move too.
  for (const char* name : {"model", "own.csv", "out"}) folder.copy(folder / name, std::string("moved/") + name);
  std::filesystem::remove_all(folder / "model");
  EXPECT_EQ(result_of("circuit evaluate moved/out/c/circuit-00.json")["excluded"], 1);
  EXPECT_GT(result_of("collect --sae.name moved/out/d --corpus.path text.jsonl --out again")["tokens"], 4000);
}

}  // namespace
}  // namespace mechgraph
