#include <regex>

#include "base/random.hpp"
#include "cli/program.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

/// A command that writes a folder.
struct FolderKind {
  std::string name;
  /// Commands that make its inputs.
  std::vector<std::string> preparations;
  std::string command;
  /// The values that each option may take. Those of `costly` replace results that only --force replaces.
  std::map<std::string, std::vector<std::string>> cheap, costly;
  /// Commands that read the folder `a`.
  std::vector<std::string> readers;
  /// Whether its results have the same bits on any number of ranks.
  bool is_exact_on_ranks = false;
};

void PrintTo(const FolderKind& kind, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << kind.name;
}

std::vector<FolderKind> folder_kinds() {
  const std::string train =
      "train --model.name model --sae.context-size 32 --corpus.synthetic mixed --corpus.max-tokens 8000 "
      "--train.latents 48 --train.k 6 --train.batch 128 --train.learning-rate 0.01 --train.loss-tokens 0 ";
  const std::string mlps = train + "--sae.prepend-bos false --sae.hook 'blocks.{0..1}.hook_mlp_out' ";
  const std::string transcoders =
      train + "--sae.hook 'blocks.{0..1}.mlp.hook_in' --sae.output-hook hook_mlp_out --train.skip ";
  const std::string mapping =
      " --corpus.synthetic mixed --corpus.max-tokens 6000 --collect.round-tokens 1 --select.count 60 "
      "--family.resamples 2";
  const std::string task = " --model.name model --task own.csv --task.check false";
  const std::vector<std::string> seeds{"1", "2", "3"};
  const std::vector<std::string> windows{"2", "3", "4"};
  return {{"run",
           {},
           "run --sae.name sae" + mapping,
           {{"graph.window", windows},
            {"cluster.count", {"3", "4", "5"}},
            {"motif.items", {"2", "3", "24"}},
            {"kernel.type", {"role", "wl-binned", "role,jaccard"}}},
           {{"corpus.seed", seeds}},
           {"report a", "study a cutoffs", "search a --regex '[0-9]+'"},
           true},
          {"set_of_runs",
           {mlps + "--out saes"},
           "run --sae.name saes --kernel.type role" + mapping,
           {{"graph.window", windows}},
           {{"corpus.seed", seeds}},
           {"report a"},
           true},
          {"dictionary",
           {},
           train + "--sae.hook h.0 --checkpoint-steps 20",
           {},
           {{"seed", seeds}},
           {"inspect --sae.name a"}},
          {"set_of_dictionaries", {}, mlps + "--checkpoint-steps 20", {}, {{"seed", seeds}}, {"inspect --sae.name a"}},
          {"contrast",
           {"run --sae.name sae --kernel.type role --corpus.synthetic mixed --corpus.max-tokens 100000 --select.count "
            "60 --family.resamples 2 --out mapped"},
           "contrast mapped --contrast.tokens 8",
           {{"contrast.strong", {"0.1", "0.2", "0.4"}}},
           {{"label", {"python", "prose"}}},
           {"report a"},
           true},
          {"circuits",
           {},
           "circuit discover --ablation zero --runs 2 --discogp.steps 20 --checkpoint-steps 5" + task,
           {},
           {{"seed", seeds}},
           {"report a"}},
          {"patching", {}, "circuit patch" + task, {}, {{"prompts", {"5", "6", "7"}}}, {"report a"}},
          {"circuit_studies",
           {},
           "circuit study pairs --study.size small --discogp.steps 10" + task,
           {},
           {{"seed", seeds}},
           {"report a"}},
          {"effects",
           {mlps + "--out saes"},
           "circuit features --sae.name saes" + task,
           {{"ablate.top", {"1", "2", "3"}}},
           {{"steps", windows}},
           {"report a"}},
          {"explained",
           {mlps + "--out saes"},
           "circuit explain mlps.txt --sae.name saes" + task,
           {},
           {{"prompts", {"5", "6", "7"}}},
           {"report a"}},
          {"attribution_graphs",
           {transcoders + "--out saes"},
           "attribute 'the sum of 12 and 7' --sae.name saes",
           {{"groups", windows}, {"prune.nodes", {"0.7", "0.8", "0.9"}}},
           {{"max-features", {"20", "30", "40"}}},
           {"report a"}},
          {"sweep",
           {},
           "sweep --sae.name sae --kernel.type role --vary.seed 1,2" + mapping,
           {{"graph.window", windows}},
           {},
           {"report a"},
           true}};
}

/// Takes a folder through runs, kills, changed options, stray files, damaged files and swapped ones, in a random order.
class Sequences : public Program, public testing::WithParamInterface<std::tuple<FolderKind, Index>> {
 protected:
  Sequences() {
    write_own_task();
    folder.write("mlps.txt", "input->m0\nm0->m1\nm1->logits\n");
    for (const std::string& command : kind.preparations) result_of(command + " --threads 1");
  }

  std::string job(const std::string& out) const {
    std::string command = kind.command + " --threads 1 --out " + out;
    for (const auto& [name, value] : options) command += fmt::format(" --{} {}", name, value);
    return command + (needs_force ? " --force" : "");
  }

  std::string one_of(const std::vector<std::string>& choices) { return choices[random.below(std::ssize(choices))]; }

  void change_an_option() {
    std::map<std::string, std::vector<std::string>> choices = kind.cheap;
    choices.insert(kind.costly.begin(), kind.costly.end());
    const auto& [name, values] = *std::next(choices.begin(), random.below(std::ssize(choices)));
    const std::string old = options[name];
    while (options[name] == old) options[name] = one_of(values);
    needs_force |= kind.costly.contains(name);
  }

  void run_to_the_end() {
    result_of(job("a"), kind.is_exact_on_ranks && random.below(4) == 0 ? 2 : 0);
    is_finished = true;
    needs_force = false;
  }

  /// A new lock is the sign that the job has begun.
  Ending once_it_has_begun(const std::string& action) const {
    for (const std::string& name : files_under(folder / "a")) {
      if (name.ends_with(".lock")) std::filesystem::remove(folder / "a" / name);
    }
    return interrupted(job("a"), "[ -s a/.lock ] || ls a/points/*/.lock", action);
  }

  /// A job may end before the signal comes, and then this tries sooner.
  void kill_a_run() {
    for (double delay = 0.3 * random.uniform() * random.uniform();; delay /= 4) {
      change_an_option();
      const Ending ending = once_it_has_begun(fmt::format("sleep {:.3f}; kill -9 $!", delay));
      is_finished = false;
      if (ending.code == killed) return;
      ASSERT_EQ(ending.code, 0) << ending.err;
    }
  }

  void start_two_writers() {
    change_an_option();
    const Ending first = once_it_has_begun(fmt::format(
        "kill -STOP $!; if [ -s a/.lock ]; then {}; echo $?; fi >second; kill -CONT $!", command_line(job("a"))));
    EXPECT_EQ(first.code, 0) << first.err;
    // Nothing, if the first had ended.
    EXPECT_THAT(content("second"), testing::AnyOf("2\n", ""));
    is_finished = true;
  }

  /// An unfinished or damaged folder may be refused, but only as bad input.
  void read_the_folder() {
    const std::string command = one_of(kind.readers);
    const Ending ending = run(command);
    EXPECT_THAT(ending.code, testing::AnyOf(0, is_finished ? 0 : 2)) << command << ending.err;
  }

  void add_a_stray_file() {
    std::vector<std::string> places{"a"};
    for (const std::string& name : files_under(folder / "a")) places.push_back(("a" / Path(name)).parent_path());
    const std::string name = one_of(places) + "/" + one_of({"notes.md", "brain.h5", "mine.json"});
    folder.write(name, name);
    strays.insert(name);
  }

  /// Puts `replacement(name)` in the place of a result, and then runs with --force.
  void spoil_a_file(const std::function<std::string(const std::string&)>& replacement) {
    run_to_the_end();
    std::vector<std::string> names;
    for (const std::string& name : files_under(folder / "a")) {
      // The many files of the report are one choice, and a sweep keeps the activations of its earlier options.
      const bool is_passed_over = name.find("report/") != std::string::npos && !name.ends_with("data/site.js");
      if (!is_passed_over && !name.ends_with(".mechgraph") && !strays.contains("a/" + name)) names.push_back(name);
    }
    const std::string name = one_of(names);
    SCOPED_TRACE("spoilt: " + name);
    folder.write("a/" + name, replacement(name));
    has_lost_its_config |= name == "config.ini";
    is_finished = false;
    read_the_folder();
    EXPECT_THAT(run(job("a")).code, testing::AnyOf(0, 1, 2));
    needs_force = true;
    run_to_the_end();
    expect_a_fresh_runs_results();
  }

  void truncate_a_file() {
    spoil_a_file(
        [&](const std::string& name) { return content("a/" + name).substr(0, content("a/" + name).size() / 2); });
  }

  void swap_a_file() {
    const auto own = options;
    for (const auto& [name, values] : kind.costly.empty() ? kind.cheap : kind.costly)
      options[name] = own.contains(name) && own.at(name) == values[0] ? values[1] : values[0];
    std::filesystem::remove_all(folder / "other");
    result_of(job("other"));
    options = own;
    spoil_a_file([&](const std::string& name) {
      return std::filesystem::exists(folder / "other" / name) ? content("other/" + name) : "";
    });
  }

  /// As `cp -r a/* b` does.
  void lose_the_ledger() {
    run_to_the_end();
    std::filesystem::remove(folder / "a/.mechgraph");
    run_to_the_end();
  }

  /// Without what depends on the clock, on the ranks or on the folder's name. A circuit study's fingerprint covers
  /// times.
  std::map<std::string, std::string> results_in(const std::string& name) const {
    static const std::regex varying(
        R"re("seconds": ?(\{[^}]*\}|[\d.e-]+)|"ranks": ?\d+|"fingerprint": "\w+"|/(a|fresh)\b)re");
    std::map<std::string, std::string> files;
    for (const std::string& file : files_under(folder / name)) {
      // Parts are cut by the ranks, and the summary has the checksum of their content.
      if (strays.contains("a/" + file) || file.ends_with(".mechgraph") || file.ends_with("graphs.h5") ||
          file.find("activations/") != std::string::npos)
        continue;
      const std::string text = content(Path(name) / file);
      const bool is_record = (file.ends_with(".json") || file.ends_with(".ini")) && text.size() < 100'000;
      files[file] = sha256(is_record ? std::regex_replace(text, varying, "") : text);
    }
    return files;
  }

  void expect_a_fresh_runs_results() const {
    std::filesystem::remove_all(folder / "fresh");
    // A config that was cut off before its precision reads as one of release 0.1.0, and so the folder goes on in fp32.
    const bool fell_back = has_lost_its_config && content("a/config.ini").find("precision = fp32") != std::string::npos;
    result_of(job("fresh") + (fell_back ? " --precision fp32" : ""));
    // A study that is still there must be the one of these options.
    if (std::filesystem::exists(folder / "a/studies/cutoffs.json")) {
      for (const std::string name : {"a", "fresh"}) result_of("study " + name + " cutoffs");
    }
    const auto fresh = results_in("fresh");
    const auto own = results_in("a");
    std::vector<std::pair<std::string, std::string>> differing;
    std::ranges::set_symmetric_difference(own, fresh, std::back_inserter(differing));
    EXPECT_THAT(differing, IsEmpty());
    for (const std::string& name : strays) EXPECT_EQ(content(name), name);
  }

  const FolderKind kind = std::get<0>(GetParam());
  Random random{std::get<1>(GetParam()), kind.name};
  std::map<std::string, std::string> options;
  std::set<std::string> strays;
  bool is_finished = false;
  bool needs_force = false;
  bool has_lost_its_config = false;
};

TEST_P(Sequences, EndAsAFreshRunDoesWithTheUsersFilesUntouched) {
  const std::vector<std::pair<const char*, std::function<void()>>> kinds{
      {"change", [&] { change_an_option(), run_to_the_end(); }},
      {"kill", [&] { kill_a_run(); }},
      {"two writers", [&] { start_two_writers(); }},
      {"read", [&] { read_the_folder(); }},
      {"stray", [&] { add_a_stray_file(); }},
      {"truncate", [&] { truncate_a_file(); }},
      {"swap", [&] { swap_a_file(); }},
      {"copy", [&] { lose_the_ledger(); }}};
  std::vector<std::size_t> steps{0, 1, 1, 2, 3, 3, 4, 4, 4, 5, 6, 7};
  random.shuffle(steps);
  std::filesystem::create_directory(folder / "a");
  std::string history;
  for (const std::size_t step : steps) {
    history += fmt::format("{}; ", kinds[step].first);
    SCOPED_TRACE(history);
    kinds[step].second();
  }
  run_to_the_end();
  expect_a_fresh_runs_results();
}

std::string walk_name(const testing::TestParamInfo<std::tuple<FolderKind, Index>>& info) {
  return fmt::format("{}_{}", std::get<0>(info.param).name, std::get<1>(info.param));
}

INSTANTIATE_TEST_SUITE_P(EveryKind, Sequences,
                         testing::Combine(testing::ValuesIn(folder_kinds()), testing::Values(Index{0})), walk_name);
INSTANTIATE_TEST_SUITE_P(MoreRuns, Sequences,
                         testing::Combine(testing::Values(folder_kinds().front()), testing::Range<Index>(1, 4)),
                         walk_name);

}  // namespace
}  // namespace mechgraph
