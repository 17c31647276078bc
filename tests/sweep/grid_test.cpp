#include "support/files.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {
namespace {

Sweep sweep_of(const std::string& config) {
  const Scratch folder;
  SweepSettings settings;
  assign(read_ini(folder.write("sweep.ini", "out = x\n" + config)), settings.options());
  return Sweep(settings);
}

std::vector<std::string> values_of(const Sweep& sweep) {
  std::vector<std::string> all(sweep.size());
  for (const Index task : sweep.all_tasks()) {
    for (const Assignment& option : sweep.point(task).varied) all[task] += option.value + " ";
  }
  return all;
}

TEST(Grid, CrossesAxesInTheOrderOfTheirNamesHoweverTheyAreWritten) {
  const Sweep sweep = sweep_of(
      "together = sae.hook, sae.name\n[corpus]\nsynthetic = mixed\n[vary]\nseed = 3..4\nsae.name = p/a, p/b\n"
      "sae.hook = blocks.0.hook_resid_pre, blocks.1.hook_resid_pre\n");
  EXPECT_THAT(values_of(sweep), ElementsAre("blocks.0.hook_resid_pre p/a 3 ", "blocks.0.hook_resid_pre p/a 4 ",
                                            "blocks.1.hook_resid_pre p/b 3 ", "blocks.1.hook_resid_pre p/b 4 "));
  EXPECT_THAT(sweep.collectors(sweep.all_tasks()), ElementsAre(0, 2));

  const Sweep grown = sweep_of(
      "Together = SAE.Name,sae.hook\n[vary.sae]\nhook = blocks.0.hook_resid_pre\nhook = blocks.1.hook_resid_pre,\n"
      "name = p/a,p/b\n[vary]\nseed = 2, 3, 4\n[corpus]\nsynthetic = mixed\n");
  EXPECT_EQ(grown.folder(5), sweep.folder(3));
  EXPECT_EQ(grown.collection(5), sweep.collection(3));
}

TEST(Grid, RefusesWhatCannotBeRunBeforeAnyOfItIs) {
  for (const auto& [config, cause] : std::map<std::string, std::string>{
           {"", "nothing varies"},
           {"[vary]\ngraph.window = 5, 0\n", "task 1 of the sweep"},
           {"[vary]\ngraph.widow = 5\n", "vary.graph.window"},
           {"[vary]\ndiscogp.steps = 5\n", "as `run`"},
           {"[vary]\nseed = 1, 1\n", "twice"},
           {"[vary]\nseed = 0..999\ngraph.min-cooccurrence = 1..999\n", "more than 100,000"},
           {"[vary]\nseed = 0..9999999999\n", "a range must"},
           {"together = seed, graph.window\n[vary]\nseed = 1, 2\ngraph.window = 5\n", "have 2 and 1 values"},
           {"together = seed, graph.window\n[vary]\nseed = 1, 2\n", "no values under [vary]"}}) {
    const std::string text = "activations = a\n" + config;
    EXPECT_THAT(refusal([&] { sweep_of(text); }), HasSubstr(cause));
  }
}

TEST(Ranges, AreWrittenAsTheyAreRead) {
  EXPECT_THAT(parse_ranges("7, 0-2,1", 8), ElementsAre(0, 1, 2, 7));
  EXPECT_EQ(format_ranges({0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
  for (const char* text : {"8", "3-1", "a", "1-2-3", "-1"}) {
    EXPECT_THAT(refusal([&] { parse_ranges(text, 8); }), HasSubstr("from 0 to 7"));
  }
}

}  // namespace
}  // namespace mechgraph
