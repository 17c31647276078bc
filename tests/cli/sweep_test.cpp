#include "base/strings.hpp"
#include "cli/program.hpp"

namespace mechgraph {
namespace {

class Sweeping : public Program {
 protected:
  Sweeping() {
    folder.write("in/grid.ini",
                 "out = ../grid\nthreads = 1\n[sae]\nname = ../sae\n[corpus]\nsynthetic = mixed\nmax-tokens = 4000\n"
                 "[family]\nresamples = 2\n[vary]\ngraph.window = 2, 5\nselect.min-fraction = 0, 0.01\n");
    folder.write("site.ini",
                 "partition = big\ngpus = 2\ntime = 1:00:00\nmax-array-size = 3\n[cpu]\npartition = small\n");
  }

  Json jobs_of(const std::string& command) const {
    return Json::parse(run("submit --site site.ini --dry-run --json -- " + command).out)["jobs"];
  }
};

TEST_F(Sweeping, PointsShareOneCollectionAndEqualSingleRuns) {
  const Json summary = result_of("sweep --config in/grid.ini", 2);
  EXPECT_EQ(summary["pairs"].size(), 12U);
  EXPECT_EQ(std::ranges::count_if(files_under(folder / "grid"), [](auto& f) { return f.ends_with("manifest.json"); }),
            1);

  const Json tasks = result_of("sweep list --config grid/sweep.ini");
  EXPECT_EQ(tasks[3]["options"], (Json{{"graph.window", "5"}, {"select.min-fraction", "0.01"}}));
  const Json single = result_of(
      "run --sae.name sae --corpus.synthetic mixed --corpus.max-tokens 4000 --family.resamples 2 --graph.window 5 "
      "--select.min-fraction 0.01 --threads 1 --out single");
  EXPECT_TRUE(read_file(tasks[3]["folder"].get<Path>() / "features.csv") == content("single/features.csv"));
  const std::string table = content("grid/sweep.csv");
  EXPECT_THAT(
      table, AllOf(testing::StartsWith("point,state,graph.window,select.min-fraction,folder,"), HasSubstr("role.ari")));
  // Task 3 has some of the features of task 0.
  for (const Json& pair : summary["pairs"]) {
    if (pair["a"] != 0 || pair["b"] != 3) continue;
    EXPECT_EQ(pair["shared"], single["features"]);
    EXPECT_THAT(table,
                HasSubstr(fmt::format(",0,{},{},{}", pair["shared"].dump(), pair["ari"].dump(), pair["nmi"].dump())));
  }
}

TEST_F(Sweeping, TheMergeNamesWhatIsMissingOrFailedAndOnlyThatIsSubmitted) {
  const std::string sweep = " --config in/grid.ini --vary.select.min-fraction 0,0.97,0.01";
  const Ending some = run("sweep run --sweep.tasks 0-3 --sweep.shares 2 --sweep.share 1" + sweep);
  EXPECT_EQ(some.code, 1);
  EXPECT_EQ(some.out, "failed: tasks 1\n");
  const Ending merged = run("sweep merge" + sweep);
  EXPECT_EQ(merged.code, 1);
  EXPECT_THAT(merged.out, AllOf(HasSubstr("task 1 failed: no feature is eligible"), HasSubstr("missing: tasks 0,2,4-5"),
                                HasSubstr("1 of 6 tasks are done")));

  const Json jobs = jobs_of("sweep" + sweep);
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_THAT(jobs[0]["command"].get<std::string>(),
              AllOf(HasSubstr("--array=0-2 "), HasSubstr("--sweep.tasks 0-2,4-5 --sweep.shares 3"),
                    HasSubstr("--partition=small"), Not(HasSubstr("gpu"))));
  EXPECT_THAT(jobs[1]["command"].get<std::string>(), HasSubstr("--dependency=afterany:"));
  // With another option for all, nothing is done.
  EXPECT_THAT(run("sweep merge --cluster.count 3" + sweep).out, HasSubstr("0 of 6"));
}

TEST_F(Sweeping, SubmitChecksTheInputsAndKeepsWordsAsTheyAre) {
  const std::vector<std::string> before = files_under(folder.path());
  const Json jobs = jobs_of("sweep --config in/grid.ini");
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_THAT(jobs[0]["command"].get<std::string>(),
              AllOf(HasSubstr("--ntasks-per-node=2 --gres=gpu:2"), HasSubstr("--signal=B:USR1@300"),
                    HasSubstr("sweep collect")));
  EXPECT_THAT(jobs[1]["command"].get<std::string>(), HasSubstr("--dependency=afterok:"));
  const std::string submit = "submit --site site.ini --dry-run -- run --sae.name sae ";
  EXPECT_THAT(run(submit + "--corpus.synthetic mixed --out '$(x) 5%'").out,
              AllOf(HasSubstr("--out '$(x) 5%'"), HasSubstr("5%%/slurm/run-%j.log'")));
  EXPECT_EQ(files_under(folder.path()), before);

  EXPECT_THAT(error_of(submit + "--corpus.path absent --out a"), HasSubstr("absent does not exist"));
  EXPECT_THAT(error_of(submit + "--corpus.synthetic mixed --out sae"), HasSubstr("another command"));
  EXPECT_THAT(error_of(submit + "--corpus.synthetic mixed --corpus.max-tokens 1e12 --out a"), HasSubstr("GB free"));
  folder.write("site.ini", "\ntime = 4h\n");
  EXPECT_THAT(error_of(submit), HasSubstr("site.ini, line 2"));
}

TEST_F(Sweeping, TheShippedConfigsAreGridsAndASite) {
  for (const auto& [name, size] : {std::pair{"grid", 12U}, {"layers", 12U}, {"circuits", 40U}}) {
    EXPECT_EQ(result_of(fmt::format("sweep list --config '{}/sweep-{}.ini' --out a", CONFIGS, name)).size(), size);
  }
  EXPECT_THAT(run(fmt::format("submit --site '{}/../slurm/site.ini' --dry-run -- report a", CONFIGS)).out,
              HasSubstr("--partition=cpu"));
}

TEST_F(Sweeping, SeparateJobsOfOneRankAreRefused) {
  environment = "SLURM_STEP_NUM_TASKS=4";
  EXPECT_THAT(error_of("sweep --config in/grid.ini"), HasSubstr("4 separate jobs"));
}

}  // namespace
}  // namespace mechgraph
