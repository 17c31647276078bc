#include "circuits/pipeline/discover.hpp"

#include "base/progress.hpp"
#include "circuits/pipeline/search_run.hpp"
#include "io/published_paths.hpp"

namespace mechgraph {

namespace {

Options search_options(DiscoverSettings& settings) {
  return {integer_option("runs", settings.runs, 1, 1000, "circuits to find, each with the next seed"),
          flag_option("repel", settings.repel, "each run avoids the circuits of all earlier ones"),
          flag_option("rename", settings.rename, "each run draws other names for IOI's training prompts"),
          flag_option("twins", settings.twins,
                      "with the task's loss, train DiscoGP on pairs of IOI or Docstring prompts with opposite answers"),
          paths_option("avoid", settings.avoid, "a circuit to keep away from"),
          number_option("max-overlap", settings.max_overlap, 0, 1, "none",
                        "the largest IoU with each avoided circuit; none is OASR's fixed penalty"),
          paths_option("given", settings.given, "for the method given: the circuit of each run"),
          seed_option(settings.seed)};
}

JobPlan plan_of(const SearchJob& search) {
  const std::string foreign = "the results of a search with other inputs or options";
  return {.texts = search.settings.input_files(),
          .config = search.config(),
          .costly = {{"circuit-*", search.fingerprint, foreign},
                     {"checkpoint-*", search.checkpoint_fingerprint(), foreign}},
          .late_files = {ResultFolder::summary_file, ResultFolder().report_page()}};
}

/// A stage for each run.
std::vector<Stage> stages_of(const SearchJob& search) {
  std::vector<Stage> stages;
  for (Index run = 0; run < search.settings.runs; ++run) {
    stages.push_back(
        {fmt::format("circuit {}", run), circuit_path({}, run), search.fingerprint, ResultFolder::presentation()});
    for (const std::string& name : search.checkpoint_names(run))
      stages.back().checkpoints[name] = search.checkpoint_fingerprint();
  }
  return stages;
}

/// Collective.
void run_due(Output& out, SearchJob& search) {
  const Communicator& comm = out.comm();
  const std::vector<Stage> stages = stages_of(search);
  const std::vector<Index> due = out.due(stages);
  if (due.size() < stages.size()) note(fmt::format("discover: {} runs already done", stages.size() - due.size()));
  if (due.empty()) return;
  SearchRuns runs(search);
  std::vector<Stage> shared(due.size());
  std::ranges::transform(due, shared.begin(), [&](Index run) { return stages[run]; });
  const SharedFiles files = out.share(shared);
  if (search.settings.repel || std::ssize(due) < comm.size()) {
    for (const Index run : due) runs.run(comm, run, files);
    return;
  }
  comm.agree([&] {
    for (Index i = comm.rank(); i < std::ssize(due); i += comm.size()) runs.run(Communicator::self(), due[i], files);
  });
}

SearchSummary summarize_search(const Path& folder, const SearchJob& search) {
  const Experiment& experiment = search.given.experiment;
  const DiscoverSettings& settings = search.settings;
  SearchSummary summary{experiment.setting(), circuits_format,      format_version,
                        search.fingerprint,   settings.method.name, settings.repel};
  summary.split = "test";
  std::vector<Circuit> circuits;
  for (Index run = 0; run < settings.runs; ++run) {
    const CircuitFile file(circuit_path(folder, run));
    circuits.push_back(file.circuit(experiment.graph()));
    summary.circuits.push_back(FoundCircuit::of(file, folder));
  }
  summary.overlap = describe_overlap(experiment.graph(), circuits);
  return summary;
}

}  // namespace

Path circuit_path(const Path& folder, Index run) {
  return folder / fmt::format("circuit-{:02}.json", run);
}

Options DiscoverSettings::options() {
  return join({search_options(*this),
               {integer_option("checkpoint-steps", checkpoint_steps, 1, 1 << 30, "save this often, and each minute"),
                flag_option("any-model", any_model,
                            "accept given circuits of a model of the same shape but with other weights")},
               experiment.options(),
               method.options()});
}

void DiscoverSettings::resolve(Origins& origins) {
  method.resolve_name(experiment.ablation == "zero");
  if (!method.polishes) origins["polish"] = "the method";
  method.polishes = method.is_polished();
  if (method.takes_loss() && method.loss.empty()) {
    method.loss = experiment.ablation == "zero" ? "task" : "kl";
    origins["loss"] = "the ablation";
  }
  if (!method.discogp.batch) origins["discogp.batch"] = "the loss";
  if (!method.discogp.node_weight) origins["discogp.node-weight"] = "the loss";
  method.discogp = method.discogp.for_loss(method.discogp_loss());
  const bool has_twins = method.loss == "task" && Task::has_twins(experiment.task.name);
  if (twins && !has_twins) {
    twins = false;
    origins["twins"] = "the method and the task";
  }
  if (max_overlap && !repel && avoid.empty()) {
    max_overlap.reset();
    origins["max-overlap"] = "having nothing to avoid";
  }
}

Options DiscoverSettings::resolved_options() {
  return join({search_options(*this), without_machine_options(experiment.options()), method.options_in_use()});
}

void DiscoverSettings::check() const {
  method.check(repel || !avoid.empty());
  if (method.is_given() ? runs != std::ssize(given) : !given.empty())
    bad_input(
        "--given goes with --method given, and needs a file for each of --runs. `circuit polish FILE...` sets both");
  if ((repel || !avoid.empty()) && !max_overlap && method.name != "discogp")
    bad_input("annealing and the polish keep away from other circuits by --max-overlap, which cannot be none");
}

std::vector<Path> DiscoverSettings::input_files() const {
  std::vector<Path> files = experiment.input_files();
  files.insert(files.end(), avoid.begin(), avoid.end());
  files.insert(files.end(), given.begin(), given.end());
  return files;
}

Index count_due_runs(const Communicator& comm, const SearchJob& search, const Destination& out) {
  Output preview(comm, out, circuits_format, Locking::none);
  preview.start(plan_of(search));
  return std::ssize(preview.due(stages_of(search)));
}

SearchSummary discover_circuits(Output& out, const Device& device, const DiscoverSettings& settings) {
  SearchJob search(out.comm(), device, settings);
  out.start(plan_of(search));
  run_due(out, search);
  SearchSummary summary;
  out.comm().on_root([&] {
    summary = summarize_search(out.folder(), search);
    out.finish(with_relative_names(summary, out.folder()));
  });
  return summary;
}

}  // namespace mechgraph
