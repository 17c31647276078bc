#include "circuits/pipeline/discover.hpp"

#include "base/files.hpp"
#include "base/ini.hpp"
#include "base/progress.hpp"
#include "base/version.hpp"
#include "circuits/analysis/assessment.hpp"
#include "circuits/analysis/ioi_heads.hpp"
#include "circuits/analysis/overlap.hpp"
#include "circuits/graph/circuit_file.hpp"
#include "circuits/methods/checkpointed.hpp"
#include "storage/folder_lock.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) { return std::ranges::count(names, option.name) > 0; });
  return options;
}

Options search_options(DiscoverSettings& settings) {
  return {integer_option("runs", settings.runs, 1, 1000, "circuits to find, each with the next seed"),
          flag_option("repel", settings.repel, "each run avoids the circuits of all earlier ones"),
          flag_option("rename", settings.rename, "each run draws other names for IOI's training prompts"),
          paths_option("avoid", settings.avoid, "a circuit whose edges DiscoGP is penalised for"),
          seed_option(settings.seed)};
}

/// Those that affect results.
Options resolved_options(DiscoverSettings& settings) {
  return join({search_options(settings), without(settings.experiment.options(), {"device", "threads"}),
               settings.method.options_in_use()});
}

/// Collective. Checked, and with the method's own ablation if none is given.
DiscoverSettings resolved(const Communicator& comm, DiscoverSettings settings) {
  comm.agree([&] { settings.check(); });
  std::string& ablation = settings.experiment.ablation;
  if (ablation.empty()) ablation = ablation_names[static_cast<std::size_t>(settings.method.usual_ablation())];
  return settings;
}

class Search {
 public:
  /// Collective. Checks the inputs.
  Search(const Communicator& comm, const Device& device, const DiscoverSettings& settings, Path folder);

  /// The files of another search in the folder. Without `force`, any is refused.
  std::vector<Path> foreign_files(bool force) const;
  /// Collective.
  void run_all();
  /// On the root.
  Json summarize();

 private:
  Path circuit_path(Index run) const { return mechgraph::circuit_path(folder_, run); }
  Path checkpoint_path(Index run) const {
    return folder_ / fmt::format("checkpoint-{:02}-{}.safetensors", run, fingerprint_.substr(0, 12));
  }
  /// Collective over `team`.
  void run_one(const Communicator& team, Index run);
  /// Collective over `team`. Why the circuit falls short, or nothing.
  std::string validate(const Communicator& team, const Circuit& circuit, Json& record);

  Communicator comm_;
  DiscoverSettings settings_;
  Path folder_;
  Experiment experiment_;
  Circuit avoided_;
  /// Of all but the number of runs, so that a search can be extended.
  std::string fingerprint_;
};

Search::Search(const Communicator& comm, const Device& device, const DiscoverSettings& settings, Path folder)
    : comm_(comm),
      settings_(settings),
      folder_(std::move(folder)),
      experiment_(comm, device, settings.experiment),
      avoided_(comm.agreed([&] { return read_union(settings.avoid, experiment_.graph()); })) {
  comm.agree([&] {
    if (settings.rename && !experiment_.task().is_ioi()) bad_input("only the built-in IOI has names to draw again");
  });
  settings_.experiment = experiment_.settings();
  // Files count by their content, not by where they are.
  const Json contents{experiment_.record()["model"]["sha256"], experiment_.task().fingerprint(), avoided_.edges(),
                      (~experiment_.allowed()).edges()};
  fingerprint_ = fingerprint_of(
      contents.dump(),
      without(resolved_options(settings_), {"runs", "avoid", "exclude", "task", "model.name", "model.revision"}));
}

std::vector<Path> Search::foreign_files(bool force) const {
  RunFolder{folder_}.require_no_other_use(circuits_format, force);
  std::vector<Path> foreign;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename().string();
    const bool is_circuit = name.starts_with("circuit-") && name.ends_with(".json");
    const bool is_checkpoint = name.starts_with("checkpoint-") && name.ends_with(".safetensors");
    if ((is_circuit && CircuitFile(entry.path()).record().get<std::string>("fingerprint", "") != fingerprint_) ||
        (is_checkpoint && name.find(fingerprint_.substr(0, 12)) == std::string::npos)) {
      foreign.push_back(entry.path());
    }
  }
  if (foreign.empty()) return foreign;
  if (!force) {
    bad_input("{} is from a search with other inputs or options. Choose another --out, or replace it with --force",
              std::ranges::min(foreign).string());
  }
  const RunFolder files{folder_};
  foreign.insert(foreign.begin(), {files.summary(), files.report_page()});
  return foreign;
}

void Search::run_all() {
  std::vector<Index> missing;
  for (Index run = 0; comm_.is_root() && run < settings_.runs; ++run) {
    if (!fs::exists(circuit_path(run))) missing.push_back(run);
  }
  comm_.broadcast(missing);
  if (std::ssize(missing) < settings_.runs)
    note(fmt::format("discover: {} runs already done", settings_.runs - std::ssize(missing)));
  if (missing.empty()) return;
  // These are collective over all ranks the first time.
  for (const Split split : {Split::train, Split::validation, Split::test}) experiment_.prompts(split);
  experiment_.model();
  comm_.on_root([&] { write_file(RunFolder{folder_}.config(), format_ini(resolved_options(settings_))); });

  if (settings_.repel || std::ssize(missing) < comm_.size()) {
    for (const Index run : missing) run_one(comm_, run);
    return;
  }
  comm_.agree([&] {
    for (Index i = comm_.rank(); i < std::ssize(missing); i += comm_.size()) run_one(Communicator::self(), missing[i]);
  });
}

void Search::run_one(const Communicator& team, Index run) {
  const Stopwatch stopwatch;
  const EdgeGraph& graph = experiment_.graph();
  std::vector<Path> earlier;
  for (Index other = 0; settings_.repel && other < run; ++other) earlier.push_back(circuit_path(other));
  const Prompts usual = experiment_.prompts(Split::train);
  const std::vector<Prompt> renamed =
      settings_.rename ? experiment_.task().renamed(usual, settings_.seed + run) : std::vector<Prompt>();
  const Problem problem{&experiment_.model(),  settings_.rename ? Prompts(renamed) : usual,
                        experiment_.allowed(), avoided_ | team.agreed([&] { return read_union(earlier, graph); }),
                        settings_.seed + run,  team.as_team()};
  const std::string label = fmt::format("circuit {}", run);
  const Discovery found = run_checkpointed(*settings_.method.make(problem),
                                           {checkpoint_path(run), settings_.checkpoint_steps, problem.team}, label);
  const Circuit circuit = without_dead_ends(graph, found.circuit);

  Json record = experiment_.record();
  const std::string shortfall = validate(team, circuit, record);
  record["scores"] =
      assess(team, experiment_.model(), experiment_.prompts(Split::test), circuit, experiment_.allowed());
  record["scores"].erase("logit_diffs");
  if (experiment_.is_gpt2_on_ioi()) record["scores"]["ioi_heads"] = recall_ioi_heads(graph, circuit);
  for (const Option& option : without(resolved_options(settings_), {"runs"})) {
    const std::vector<std::string> values = option.values();
    if (!values.empty())
      record["options"][option.name] = option.arity == Option::Arity::repeated ? Json(values) : Json(values[0]);
  }
  for (const CurvePoint& point : found.curve)
    record["curve"].push_back({{"step", point.step}, {"loss", point.loss}, {"edges", point.edges}});
  const std::string warning = shortfall.empty() ? found.warning : shortfall;
  record.update({{"method", settings_.method.name},
                 {"seed", problem.seed},
                 {"converged", warning.empty()},
                 {"warning", warning},
                 {"seconds", std::round(stopwatch.seconds() * 100) / 100},
                 {"written_by", version()},
                 {"fingerprint", fingerprint_}});
  team.on_root([&] {
    write_circuit(circuit_path(run), graph, circuit, found.scores, record);
    fs::remove(checkpoint_path(run));
  });
  note(fmt::format("{}: {} edges, done in {:.1f} s", label, circuit.size(), stopwatch.seconds()));
}

std::string Search::validate(const Communicator& team, const Circuit& circuit, Json& record) {
  const Prompts prompts = experiment_.prompts(Split::validation);
  if (prompts.empty()) return "";
  const auto outcomes = evaluate_together(team, experiment_.model(), prompts,
                                          {circuit.gates(), Gates(experiment_.graph().edges(), 1)}, false);
  const double own = accuracy(outcomes[0]);
  const double full = accuracy(outcomes[1]);
  record["validation"] = {{"items", prompts.size()}, {"accuracy", own}, {"full_accuracy", full}};
  if (own >= full - accuracy_margin - 1e-9) return "";
  return fmt::format("it scores {:.1f}% on validation, and the full model {:.1f}%", 100 * own, 100 * full);
}

Json Search::summarize() {
  Json summary = experiment_.record();
  std::vector<Circuit> circuits;
  for (Index run = 0; run < settings_.runs; ++run) {
    const CircuitFile file(circuit_path(run));
    circuits.push_back(file.circuit(experiment_.graph()));
    Json entry = file.record().object("scores").json();
    for (const char* key : {"seed", "converged", "warning", "seconds", "validation"})
      entry[key] = file.record().json().value(key, Json());
    entry["file"] = file.path().filename();
    if (entry["converged"] == false)
      warn(fmt::format("circuit {} has not converged: {}", run, entry.value("warning", "")));
    summary["circuits"].push_back(entry);
  }
  summary.update({{"format", circuits_format},
                  {"version", circuit_version},
                  {"method", settings_.method.name},
                  {"repel", settings_.repel},
                  {"overlap", describe_overlap(experiment_.graph(), circuits)}});
  write_file(RunFolder{folder_}.config(), format_ini(resolved_options(settings_)));
  write_json(RunFolder{folder_}.summary(), summary);
  return summary;
}

}  // namespace

Path circuit_path(const Path& folder, Index run) {
  return folder / fmt::format("circuit-{:02}.json", run);
}

Options DiscoverSettings::options() {
  return join({search_options(*this),
               {integer_option("checkpoint-steps", checkpoint_steps, 1, 1 << 30, "save this often, and each minute")},
               experiment.options(),
               method.options()});
}

void DiscoverSettings::check() const {
  method.check(repel || !avoid.empty());
}

void check_discovery(const Communicator& comm, const DiscoverSettings& settings, const Destination& out) {
  const Search search(comm, {}, resolved(comm, settings), out.folder);
  comm.on_root([&] {
    if (fs::exists(out.folder)) search.foreign_files(out.force);
  });
}

Json discover_circuits(const Communicator& comm, const Device& device, DiscoverSettings settings,
                       const Destination& out) {
  Search search(comm, device, resolved(comm, std::move(settings)), out.folder);

  std::optional<FolderLock> lock;
  comm.on_root([&] {
    lock.emplace(out.folder);
    RunFolder{out.folder}.tidy();
    for (const Path& file : search.foreign_files(out.force)) fs::remove(file);
  });
  search.run_all();
  Json summary;
  comm.on_root([&] { summary = search.summarize(); });
  return summary;
}

}  // namespace mechgraph
