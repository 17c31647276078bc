#include "base/strings.hpp"
#include "cli/program.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

const std::string last_mlp = "blocks.1.hook_mlp_out";

/// `saes` has a dictionary of each `hook_z` and `hook_mlp_out`. a.txt and b.txt are circuits.
class Attribution : public Program {
 protected:
  Attribution() {
    write_parity_task();
    result_of(
        "train --model.name model --sae.context-size 32 --sae.prepend-bos false --corpus.synthetic mixed "
        "--corpus.max-tokens 8000 "
        "--train.latents 48 --train.k 6 --train.batch 128 --train.learning-rate 0.01 --train.loss-tokens 0 --threads 1 "
        "--sae.hook 'blocks.{0..1}.attn.hook_z' 'blocks.{0..1}.hook_mlp_out' --out saes");
    folder.write("a.txt", "input->m0\nm0->a1.h2<v>\na1.h2->logits\nm0->m1\nm1->logits\ninput->a0.h1<v>\na0.h1->m0\n");
    folder.write("b.txt",
                 "input->a0.h0<v>\na0.h0->m1\nm1->logits\ninput->m0\nm0->a1.h1<v>\na1.h1->logits\na0.h0->a1.h1<q>\n");
  }

  void map_dictionaries(const std::string& more = "") const {
    result_of(
        "run --sae.name saes --sae.check false --corpus.synthetic mixed --corpus.max-tokens 6000 --kernel.type role "
        "--family.resamples 0 --threads 1 --out layers " +
        more);
  }

  /// By the first two cells of each row.
  std::map<std::string, double> values_in(const std::string& file, const std::string& column) const {
    const auto rows = read_csv_table(folder / file, column);
    std::map<std::string, double> values;
    for (std::size_t row = 1; row < rows.size(); ++row)
      values[rows[row][0] + " " + rows[row][1]] =
          std::stod(rows[row][std::ranges::find(rows[0], column) - rows[0].begin()]);
    return values;
  }

  void expect_alike(const std::string& file, const std::string& other, const std::string& column) const {
    std::map<std::string, double> theirs = values_in(other, column);
    EXPECT_GT(theirs.size(), 10U);
    for (const auto& [key, value] : values_in(file, column))
      EXPECT_NEAR(theirs[key], value, 1e-5) << other << " " << key;
  }
};

TEST_F(Attribution, EffectsAreNamedAndHoldAgainstAblation) {
  map_dictionaries();
  const std::string command =
      "circuit features --task task.csv --task.check false --run layers --threads 1 --out effects ";
  const Json result =
      result_of(command + "--steps 50 --curve.ablation interchange --ablate " + last_mlp + ":family:0,error");
  EXPECT_EQ(result["dictionaries"].size(), 4U);
  EXPECT_EQ(values_in("effects/effects.csv", "effect").count(last_mlp + " -1"), 1U);
  const Json& top = result["features"][0];
  EXPECT_NEAR(top["true_effect"], top["effect"], 0.3 * std::abs(top["effect"].get<double>()));
  const auto rows = read_csv_table(folder / "effects/effects.csv", "true_effect");
  const auto is_measured = [](const auto& row) { return !row.back().empty(); };
  EXPECT_EQ(std::count_if(rows.begin() + 1, rows.end(), is_measured), 10);
  const auto& measured = *std::find_if(rows.begin() + 1, rows.end(), is_measured);
  EXPECT_EQ(measured[1], top["feature"].dump());
  EXPECT_NEAR(std::stod(measured.back()), top["true_effect"], 1e-6);
  const Json shown =
      result_of(fmt::format("show layers/{} {}", top["dictionary"].get<std::string>(), top["feature"].dump()));
  EXPECT_EQ(top["family_name"], shown["family"]["name"]);
  EXPECT_THAT(top["promotes"].get<std::string>(), HasSubstr(shown["logits"]["top"][0]["text"].get<std::string>()));
  EXPECT_EQ(result["ablated"][0]["true_effects"].size(), 3U);
  // All nodes that differ between the prompts, against none.
  EXPECT_GT(result["curve"]["points"].back()["faithfulness"], 0.9);
  EXPECT_LT(std::abs(result["curve"]["points"].back()["completeness"].get<double>()), 0.1);

  // A name may begin as a path or a formula does. New names and other ablations reuse the effects.
  result_of(
      fmt::format("rename layers/{} --feature {} /usr", top["dictionary"].get<std::string>(), top["feature"].dump()));
  EXPECT_THAT(run(command + "--steps 50 --curve.ablation interchange").err,
              AllOf(HasSubstr("effects: already done"), HasSubstr("curve: already done")));
  EXPECT_EQ(read_json(folder / "effects/summary.json")["features"][0]["name"], "/usr");
  EXPECT_THAT(error_of(command), HasSubstr("--force"));
  result_of("circuit features --config effects/config.ini --threads 1 --out again");
  EXPECT_EQ(content("again/effects.csv"), content("effects/effects.csv"));

  const Json study = result_of(
      "circuit study features --study.circuits a.txt b.txt a.txt --model.name model --task task.csv --run layers "
      "--task.check false --threads 1 --out study",
      2);
  EXPECT_EQ(study["edges"]["pairs"][0]["overlap"], 2.0 / 12);
  ASSERT_EQ(study["views"].size(), 4U);
  for (const Json& view : study["views"]) {
    for (const char* kind : {"features", "families"}) {
      EXPECT_LT(view[kind]["pairs"][0]["overlap"], 0.9);
      EXPECT_NEAR(view[kind]["pairs"][1]["overlap"], 1, 1e-5);
    }
  }
  // The study's profiles are those of `explain`.
  const Json explained = result_of(
      "circuit explain a.txt b.txt --model.name model --task task.csv --run layers --threads 1 --within circuit "
      "--ablation zero --task.check false --out explained");
  for (const Index i : {0, 1}) {
    const Json& own = explained["circuits"][i];
    EXPECT_LT(own["largest_gap"], 2e-3 * own["largest_score"].get<double>());
    EXPECT_NEAR(study["views"][0]["circuits"][i]["shares"]["error"], own["shares"]["error"], 1e-4);
    EXPECT_NEAR(study["views"][1]["circuits"][i]["explained_variance"], own["full_explained_variance"], 1e-4);
  }
}

TEST_F(Attribution, AnswersThatATaskGivesAsIdsAreShownAsTheModelReadsThem) {
  map_dictionaries();
  folder.write("ids.csv", replace_all(content("task.csv"), "good,bad", "correct_idx,incorrect_idx"));
  const std::string features = "circuit features --steps 1 --curve false --task.check false --run layers --threads 1 ";
  const Ending with_ids = run(features + "--task ids.csv --out ids");
  EXPECT_THAT(with_ids.out, testing::ContainsRegex(R"(first item's answers +".+" against ".+")")) << with_ids.err;
  EXPECT_THAT(run(features + "--task task.csv --out words").out,
              AllOf(HasSubstr("prompts"), Not(HasSubstr("against \""))));
}

TEST_F(Attribution, InputsStayAndAReportFollowsTheRun) {
  map_dictionaries();
  write_own_task();
  const std::string common = " --task own.csv --run layers --threads 1 --out ";
  const std::string features = "circuit features --steps 1 --curve false" + common;
  const std::string explain = "circuit explain a.txt --model.name model" + common;
  // No option names the dictionaries.
  for (const std::string& command : {features + "saes", features + "layers", explain + "saes/blocks.1.hook_mlp_out"})
    EXPECT_THAT(error_of(command + " --force"), AllOf(HasSubstr("this command reads"), Not(HasSubstr("--force"))));

  const Json before = result_of(features + "effects");
  result_of(explain + "explained");
  const std::vector<std::string> pages{"effects/report/data/page-effects.js",
                                       "explained/report/data/page-profile-a.js"};
  for (const std::string& page : pages) EXPECT_THAT(content(page), HasSubstr("#/family/"));
  map_dictionaries("--family.resolution 1");
  result_of("report effects");
  result_of("report explained");
  for (const std::string& page : pages)
    EXPECT_THAT(content(page), AllOf(Not(HasSubstr("#/family/")), HasSubstr("#/feature/")));
  EXPECT_THAT(content("explained/report/data/explained-0.js"), Not(HasSubstr(R"("top_families":[[)")));
  const std::string renewed = content(pages[0]);

  const Json top = result_of(features + "effects")["features"][0];
  EXPECT_NE(top["family"], before["features"][0]["family"]);
  const std::string name =
      top["name"].is_null() ? fmt::format("(in family {}: ", top["family"].dump()) : top["name"].get<std::string>();
  const std::string cell = name.substr(0, 16);
  EXPECT_THAT(renewed, AllOf(HasSubstr(cell), HasSubstr("have changed since")));
  EXPECT_THAT(content(pages[0]), AllOf(HasSubstr("#/family/"), Not(HasSubstr("have changed since"))));
}

TEST_F(Attribution, ACircuitThatTheDictionariesDoNotFitIsScoredWithinTheModel) {
  map_dictionaries();
  const std::string explain =
      "circuit explain a.txt b.txt --model.name model --task task.csv --task.check false --ablation zero --run layers "
      "--threads 1 ";
  const Json alone = result_of(explain + "--within circuit --out out")["circuits"][0];
  ASSERT_LT(alone["explained_variance"], 0.5);
  std::map<std::string, double> variances;
  for (const Json& fit : alone["dictionaries"])
    variances[fit["name"]] = fit["explained_variance"].is_null() ? 0 : fit["explained_variance"].get<double>();
  for (const Json& feature : alone["features"])
    EXPECT_EQ(!feature["fires_on"].get<std::string>().empty(), variances.at(feature["dictionary"]) >= 0.5) << feature;

  const Json in_model = result_of(explain + "--within model --out in-model")["circuits"][0];
  const Json chosen = result_of(explain + "--out out")["circuits"][0];
  EXPECT_EQ(chosen["within"], "model");
  EXPECT_EQ(chosen["rejected_explained_variance"], alone["explained_variance"]);
  EXPECT_EQ(chosen["features"], in_model["features"]);
  EXPECT_NE(chosen["features"][0]["fires_on"], "");
  EXPECT_EQ(result_of(replace_all(explain, "zero", "interchange") + "--out interchange")["circuits"][0]["within"],
            "circuit");

  // Files of the other circuit, and files that are cut short.
  const std::map<std::string, std::string> intact = snapshot("out");
  folder.write("out/explained-00.json", content("out/explained-01.json"));
  EXPECT_THAT(error_of("report out"), HasSubstr("explained-00.json is not of the circuit a"));
  folder.write("out/pieces/circuit-00.h5", content("out/pieces/circuit-01.h5"));
  folder.write("out/terms-00.h5", content("out/terms-01.h5"));
  for (const char* name : {"out/pieces/circuit-01.h5", "out/terms-01.h5"})
    std::filesystem::resize_file(folder / name, 4000);
  EXPECT_THAT(error_of(explain + "--out out"), HasSubstr("circuit-00.h5 has been changed"));
  result_of(explain + "--out out --force");
  for (const auto& [name, hash] : snapshot("out")) {
    if (!name.ends_with(".mechgraph")) {
      EXPECT_EQ(hash, intact.at(name)) << name;
    }
  }
}

TEST_F(Program, TheCurveStartsAtTheFirstBlockIfTheLaterOnesCarryTooLittle) {
  write_parity_task();
  folder.copy(fixture("tiny-gemma3"), "deep");
  result_of(
      "train --model.name deep --sae.context-size 32 --corpus.synthetic mixed --corpus.max-tokens 4000 "
      "--train.latents 48 --train.k 6 --train.batch 128 --train.learning-rate 0.01 --train.loss-tokens 0 --threads 1 "
      "--sae.hook blocks.0.hook_resid_post blocks.6.hook_mlp_out --out saes");
  const std::string command =
      "circuit features --task task.csv --task.check false --sae.name saes --steps 1 --threads 1 --out effects ";
  const Json late = result_of(command + "--curve.first-block 2")["curve"];
  EXPECT_GT(late["empty"], 0.8 * late["full"].get<double>());
  EXPECT_THAT(late["points"], IsEmpty());
  const Json curve = result_of(command)["curve"];
  EXPECT_EQ(curve["first_block"], 0);
  EXPECT_LT(curve["empty"], 0.3 * curve["full"].get<double>());
  EXPECT_NEAR(curve["points"].back()["faithfulness"], 1, 0.2);
}

TEST_F(Program, StoredEffectsAndTermsOpenAndRepeatFromTheirConfigs) {
  folder.copy(fixture("version-1-ledgers"), "old");
  const std::string moved =
      " --model.name model --task old/task.csv --task.check false --run old/set --sae.name old/dictionaries "
      "--any-model";
  result_of("report old/effects");
  result_of("report old/explained");
  const Json effects = read_json(folder / "old/effects/summary.json");
  const Json again = result_of("circuit features --config old/effects/config.ini --out old/effects" + moved);
  EXPECT_NEAR(again["features"][0]["true_effect"], effects["features"][0]["true_effect"], 1e-5);
  EXPECT_NEAR(again["curve"]["points"][3]["faithfulness"], effects["curve"]["points"][3]["faithfulness"], 1e-4);
  const Json circuit = result_of(
      "circuit explain old/a.txt old/circuits/circuit-00.json --config old/explained/config.ini --out old/explained" +
      moved)["circuits"][0];
  EXPECT_EQ(circuit["within"], "circuit");
  EXPECT_NEAR(circuit["features"][0]["effect"], 0.406528, 1e-5);
}

TEST_F(Attribution, RanksAndASignalChangeNothing) {
  std::string lines;
  for (int i = 0; i < 900; ++i) {
    lines += format_json_line({{"clean_prefix", fmt::format("{}+{}=", 100 + i, i % 7)},
                               {"patch_prefix", fmt::format("{}+{}=", 100 + i, (i + 1) % 7)},
                               {"clean_answer", "1"},
                               {"patch_answer", "2"},
                               {"case", "sum"}}) +
             "\n";
  }
  folder.write("pairs.json", lines);
  folder.write("site.ini", "gpus = 1\n");
  const std::string common = " --task pairs.json --task.check false --split all --sae.name saes --threads 1 --out ";
  for (const auto& [command, table, column, piece] :
       {std::tuple<std::string, std::string, std::string, std::string>{
            "circuit features --ablate.top 1 --curve false --steps 30", "/effects.csv", "effect", "effects"},
        {"circuit explain a.txt b.txt --model.name model --ablation interchange --steps 30", "/edges.csv", "error",
         "circuit-00"}}) {
    const std::string start = fmt::format("{}{}{}", command, common, piece);
    result_of(start + "-alone");
    // The folder is made just before the work.
    EXPECT_EQ(interrupted(start + "-stopped", "test -d " + piece + "-stopped", "kill -USR1 $!").code, 75);
    EXPECT_THAT(run(start + "-stopped", 3).err, HasSubstr("resuming after step"));
    expect_alike(fmt::format("{}-alone{}", piece, table), fmt::format("{}-stopped{}", piece, table), column);
    EXPECT_THAT(run("submit --site site.ini --dry-run -- " + start + "-sent").out,
                AllOf(HasSubstr("sbatch"), HasSubstr("USR1")));
  }
  const std::string exact =
      "circuit features --config effects-alone/config.ini --steps 3 --precision fp32 --threads 1 --out ";
  result_of(exact + "on-host");
  environment = fmt::format("LD_PRELOAD='{}' STAND_IN_MEMORY=8000000000", STAND_IN);
  EXPECT_THAT(run(exact + "on-device").err, HasSubstr("agrees with the CPU"));
  expect_alike("on-host/effects.csv", "on-device/effects.csv", "effect");
}

TEST_F(Program, ATasksCorpusHasOnlyItsTrainingPromptsAndTheirCorruptVersions) {
  folder.write("task.csv", "prompt,corrupt,good,bad\n1+1=,7+1=,2,3\n2+1=,8+1=,3,2\n");
  EXPECT_EQ(result_of("circuit corpus --task task.csv --model.name model --out task.jsonl")["documents"], 2);
  EXPECT_THAT(
      content("task.jsonl"),
      testing::ContainsRegex(R"(^\{"source":"task","text":"[12]\+1="\}.\{"source":"task","text":"[78]\+1="\}.$)"));
}

TEST_F(Attribution, WhatCannotBeExplainedIsNamed) {
  const std::string features = "circuit features --sae.name saes --threads 1 --out out ";
  const std::string explain = "circuit explain a.txt --threads 1 --out out --task task.csv ";
  folder.write("plain.csv", "prompt,good,bad\n1+1=,2,3\n2+1=,3,2\n");
  EXPECT_THAT(error_of(features + "--task plain.csv"), HasSubstr("no corrupt prompt, which interchange needs"));
  const std::string at_chance = "not clearly above chance";
  EXPECT_THAT(error_of(features + "--task task.csv"), AllOf(HasSubstr(at_chance), HasSubstr("--task.check false")));
  EXPECT_THAT(error_of(explain + "--model.name model --sae.name saes"), HasSubstr(at_chance));
  folder.write("uneven.csv", "prompt,good,bad\n1+1=,2,3\n1+1+1+1=,4,3\n");
  EXPECT_THAT(error_of(features + "--task uneven.csv --split all --ablation mean"), HasSubstr("alone in theirs"));
  EXPECT_THAT(error_of(features + "--task task.csv --ablate 3"), HasSubstr("needs its dictionary"));
  EXPECT_THAT(error_of(features + "--task task.csv --ablate " + last_mlp + ":48"), HasSubstr("has 48 features"));
  EXPECT_THAT(error_of(features + "--task task.csv --ablate " + last_mlp + ":family:0"), HasSubstr("--run"));
  EXPECT_THAT(error_of(explain + "--model.name model"), HasSubstr("no dictionaries are given"));
  const std::string of_mlps = "--model.name model --sae.name 'saes/*mlp_out'";
  EXPECT_THAT(error_of(explain + of_mlps),
              HasSubstr("nodes a0.h1, a1.h2. They need autoencoders of blocks.0.attn.hook_z, blocks.1.attn.hook_z"));

  // A copy of the model is the model, and one with another config is not.
  folder.copy(fixture("tiny-gpt2"), "copy");
  EXPECT_EQ(result_of("circuit features --sae.name saes --model.name copy --task plain.csv --ablation zero --split all "
                      "--task.check false --threads 1 --out zero")["items"],
            2);
  Json config = read_json(folder / "copy/config.json");
  config["layer_norm_epsilon"] = 1e-3;
  folder.write("copy/config.json", config.dump());
  EXPECT_THAT(error_of(explain + "--model.name copy --sae.name saes"),
              AllOf(HasSubstr("is a dictionary of the model"), HasSubstr("--any-model")));

  result_of(explain + of_mlps + " --partial --task.check false");
  EXPECT_EQ(values_in("out/edges.csv", "features")["0 a1.h2->logits"], 0);
  EXPECT_NE(values_in("out/edges.csv", "error")["0 a1.h2->logits"], 0);
}

}  // namespace
}  // namespace mechgraph
