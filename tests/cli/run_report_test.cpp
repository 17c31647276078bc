// What a run's report holds of the corpus, and what it is given.

#include "cli/program.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

class RunReport : public Program {
 protected:
  /// What the page's `load` gives for that file.
  Json data_in(const std::string& file) const {
    const std::string script = content(file);
    const std::size_t first = script.find(',') + 1;
    return Json::parse(script.substr(first, script.rfind(')') - first));
  }

  std::string all_under(const std::string& name) const {
    std::string all;
    for (const std::string& file : files_under(folder / name)) all += content(Path(name) / file);
    return all;
  }

  /// `a`, on two files that have a secret word and name each, and share no letter.
  void run_on_secrets() const {
    std::string first;
    std::string second;
    for (int i = 0; i < 60; ++i) {
      first += fmt::format(R"({{"text": "the swordfish is {} of the swordfish"}})", i) + "\n";
      second += fmt::format(R"({{"text": "QUUXZY, {0}; QUUXZY! {0} QUUXZY?"}})", i) + "\n";
    }
    folder.write("texts/patient.jsonl", first);
    folder.write("texts/lawsuit.jsonl", second);
    result_of("run --sae.name sae --corpus.path texts --family.resamples 2 --graph.min-events 5 --threads 1 --out a");
  }
};

TEST_F(RunReport, KeepsItsContextsWhenItIsOutdatedAndTheActivationsAreGone) {
  folder.copy(fixture("version-1-ledgers/run"), "copy");
  const Json before = data_in("copy/report/data/features-0.js");
  std::filesystem::remove_all(folder / "copy/activations");
  result_of("rename copy --family 1 other");
  result_of("report copy --out elsewhere", 2);
  for (const std::string report : {"copy/report", "elsewhere"}) {
    const Json after = data_in(report + "/data/features-0.js");
    for (std::size_t row = 0; row < before.size(); ++row) {
      for (const char* key : {"contexts", "intervals", "histogram"})
        EXPECT_EQ(after.at(row)[1].at(key), before[row][1].at(key)) << key;
    }
    EXPECT_THAT(content(report + "/data/index.js"), HasSubstr("held_text"));
  }
  EXPECT_THAT(error_of("report copy --report.text false"), HasSubstr("the only copy of the contexts"));
}

TEST_F(RunReport, NamesNoFileInItsFiguresAndCountsTheTextThatItHolds) {
  run_on_secrets();
  EXPECT_THAT(all_under("a/report/figures") + content("a/families.csv"),
              AllOf(HasSubstr("the"), Not(HasSubstr(".jsonl"))));

  std::set<Index> held;
  result_of("run --activations a --select.count 2 --graph.window 1 --graph.min-events 5 --cluster.count 2 --out two",
            2);
  const Json index = data_in("two/report/data/index.js");
  const Json details = data_in("two/report/data/features-0.js");
  for (std::size_t row = 0; const Json& feature : index["ids"]) {
    const Json shown = result_of("show two " + feature.dump());
    // The report's strongest contexts are longer than those that `show` prints.
    Json contexts = details.at(row++)[1]["contexts"];
    for (std::size_t i = 0; i < contexts.size(); ++i) contexts[i]["position"] = shown["contexts"].at(i)["position"];
    for (const Json& interval : shown["intervals"])
      contexts.insert(contexts.end(), interval["contexts"].begin(), interval["contexts"].end());
    contexts.insert(contexts.end(), shown["motif_examples"].begin(), shown["motif_examples"].end());
    for (const Json& context : contexts) {
      for (Index i = 0; i < std::ssize(context["tokens"]); ++i)
        held.insert(context["position"].get<Index>() - context["center"].get<Index>() + i);
    }
  }
  EXPECT_EQ(index["held_text"]["tokens"], held.size());
  EXPECT_EQ(index["held_text"]["corpus_tokens"], read_json(folder / "a/summary.json")["tokens"]);
}

TEST_F(RunReport, WithoutTextHoldsNoWordOrFileOfTheCorpusAndStaysSo) {
  run_on_secrets();
  const auto has_secrets = [&] {
    const std::string all = all_under("a/report");
    return std::ranges::count_if(std::array{"swordfish", "QUUXZY", "patient", "lawsuit", R"("contexts":[{)"},
                                 [&](const char* secret) { return all.find(secret) != std::string::npos; });
  };
  EXPECT_EQ(has_secrets(), 5);
  result_of("report a --report.text false");
  EXPECT_EQ(has_secrets(), 0);
  result_of("rename a --family 0 mine");
  EXPECT_EQ(has_secrets(), 0);
  EXPECT_THAT(content("a/report/figures/map-role-islands.svg"), HasSubstr("mine"));
  result_of("report a --report.text true");
  EXPECT_EQ(has_secrets(), 5);
}

TEST_F(RunReport, TakesOnlyTheExplanationsOfItsOwnDictionary) {
  folder.copy(fixture("version-1-ledgers/run"), "a");
  result_of("report a");
  const std::string line = R"({{"modelId": "{}", "layer": "1-res", "index": "0", "description": "sums"}})";
  folder.write("theirs.jsonl", fmt::format(fmt::runtime(line), "gemma-2-2b"));
  folder.write("ours.jsonl", fmt::format(fmt::runtime(line), "tiny"));
  EXPECT_THAT(error_of("report a --explanations theirs.jsonl"), HasSubstr("a feature of gemma-2-2b/1-res"));
  result_of("report a --explanations ours.jsonl --neuronpedia tiny/1-res");
  EXPECT_THAT(content("a/report/data/explanations.js"), HasSubstr("sums"));
  EXPECT_THAT(error_of("report a --explanations theirs.jsonl"), HasSubstr("the dictionary is tiny/1-res"));
}

}  // namespace
}  // namespace mechgraph
