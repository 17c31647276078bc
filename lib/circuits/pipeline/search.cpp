#include "circuits/pipeline/search.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/version.hpp"
#include "circuits/analysis/fewest_edges.hpp"
#include "circuits/pipeline/checkpointed.hpp"
#include "circuits/results/circuit_file.hpp"

namespace mechgraph {

namespace {

/// Collective.
DiscoverSettings checked_with_ablation(const Communicator& comm, DiscoverSettings settings, Origins& origins) {
  comm.agree([&] { settings.check(); });
  if (!settings.experiment.ablation.empty()) return settings;
  settings.experiment.ablation = ablation_names[static_cast<std::size_t>(settings.method.usual_ablation())];
  origins["ablation"] = "the method";
  return settings;
}

double least_passing(double full_accuracy) {
  return full_accuracy - accuracy_margin - 1e-9;
}

}  // namespace

Search::Search(const Communicator& comm, const Device& device, DiscoverSettings settings)
    : settings_(checked_with_ablation(comm, std::move(settings), origins_)),
      experiment_(comm, device, settings_.experiment),
      avoided_(comm.agreed([&] { return read_union(settings_.avoid, experiment_.graph()); })) {
  comm.agree([&] {
    if (settings_.rename && !experiment_.task().is_ioi()) bad_input("only the built-in IOI has names to draw again");
  });
  if (!settings_.experiment.task.prepend_bos) origins_["task.prepend-bos"] = "the model and the task";
  settings_.experiment = experiment_.settings();
  // Files count by their content, not by where they are.
  const Json contents{experiment_.record()["model"]["sha256"], experiment_.task().fingerprint(), avoided_.edges(),
                      (~experiment_.allowed()).edges()};
  fingerprint_ = fingerprint_of(
      contents.dump(), without(settings_.resolved_options(),
                               {"runs", "avoid", "exclude", "task", "task.check", "model.name", "model.revision"}));
}

std::string Search::config() const {
  DiscoverSettings settings = settings_;
  return format_config("search", "circuit discover", settings.resolved_options(), origins_);
}

bool Search::can_reuse(Index run) const {
  const MethodSettings& method = settings_.method;
  const bool was_a_copy = method.is_eap() || (method.name == "acdc" && !method.acdc.shuffle_heads);
  return run == 0 || settings_.rename || !was_a_copy;
}

void Search::prepare(bool is_binding) {
  chance_finding_ = experiment_.chance_finding();
  if (is_binding && !chance_finding_.empty()) {
    throw AgreedError(fmt::format(
        "{}. Any circuit would match that. Check the answers, take a stronger model, or go on with --task.check false",
        chance_finding_));
  }
  // These are collective over all ranks the first time.
  for (const Split split : {Split::train, Split::validation, Split::test}) experiment_.prompts(split);
  experiment_.model();
}

std::vector<Prompt> Search::training_prompts(Index run) {
  const Prompts usual = experiment_.prompts(Split::train);
  return settings_.rename ? experiment_.task().renamed(usual, settings_.seed + run)
                          : std::vector(usual.begin(), usual.end());
}

Discovery Search::discover(const Communicator& team, Index run, Prompts training, const SharedFiles& files) {
  const EdgeGraph& graph = experiment_.graph();
  std::vector<Path> earlier;
  for (Index other = 0; settings_.repel && other < run; ++other) earlier.push_back(circuit_path(files.folder, other));
  const Circuit repelling = Circuit::of(graph, team.from_root([&] { return read_union(earlier, graph).edges(); }));
  const Problem problem{&experiment_.model(), training,      experiment_.allowed(), avoided_ | repelling,
                        settings_.seed + run, team.as_team()};
  const MethodSettings method = run > 0 && !settings_.rename ? settings_.method.varied() : settings_.method;
  Discovery found = run_checkpointed(*method.make(problem),
                                     {files.target(checkpoint_name(run)), settings_.checkpoint_steps, problem.team},
                                     fmt::format("circuit {}", run));
  if (method.is_eap() && !method.eap.edges) {
    Evaluator validation = experiment_.evaluator(Split::validation);
    validation.comm = team;
    const double full = validation.of(Circuit(graph, true)).accuracy;
    found.circuit =
        fewest_top_edges(validation, method.eap.keys(found.scores), experiment_.allowed(), least_passing(full));
  }
  return found;
}

std::string Search::validate(const Communicator& team, const Circuit& circuit, Json& record) {
  const Prompts prompts = experiment_.prompts(Split::validation);
  if (prompts.empty()) return "";
  const auto outcomes = evaluate_together(team, experiment_.model(), prompts,
                                          {circuit.gates(), Gates(experiment_.graph().edges(), 1)}, false);
  const double own = accuracy(outcomes[0]);
  const double full = accuracy(outcomes[1]);
  record["validation"] = {{"items", prompts.size()}, {"accuracy", own}, {"full_accuracy", full}};
  if (own >= least_passing(full)) return "";
  return fmt::format("it scores {:.1f}% on validation, and the full model {:.1f}%", 100 * own, 100 * full);
}

void Search::run(const Communicator& team, Index run, const SharedFiles& files, bool reuse) {
  const Stopwatch stopwatch;
  const EdgeGraph& graph = experiment_.graph();
  const std::vector<Prompt> training = training_prompts(run);
  Json record = Json::object();
  Discovery found;
  if (reuse) {
    team.agree([&] {
      const CircuitFile file(circuit_path(files.folder, run));
      record = file.record().json();
      found = {file.circuit(graph), file.all_scores(graph), file.record().get<std::string>("warning", "")};
    });
  } else {
    found = discover(team, run, training, files);
  }
  const Circuit circuit = experiment_.model().ablation() == Ablation::interchange
                              ? on_paths(graph, found.circuit)
                              : without_dead_ends(graph, found.circuit);

  record.update(experiment_.record());
  std::string warning = validate(team, circuit, record);
  if (warning.empty()) warning = found.warning.empty() ? chance_finding_ : found.warning;
  record["scores"] =
      experiment_.score({team, &experiment_.model(), experiment_.prompts(Split::test)}, circuit, Split::test);
  record["scores"].erase("logit_diffs");
  for (const CurvePoint& point : found.curve)
    record["curve"].push_back({{"step", point.step}, {"loss", point.loss}, {"edges", point.edges}});
  record.update({{"options", values_of(without(settings_.resolved_options(), {"runs"}))},
                 {"method", settings_.method.name},
                 {"seed", settings_.seed + run},
                 {"split", "test"},
                 {"converged", warning.empty()},
                 {"warning", warning},
                 {"excluded", edge_names(graph, ~experiment_.allowed())},
                 {"training_prompts", experiment_.prompt_hashes(training)},
                 {"validation_prompts", experiment_.prompt_hashes(experiment_.prompts(Split::validation))},
                 {"seconds", record.value("seconds", std::round(stopwatch.seconds() * 100) / 100)},
                 {"written_by", version()},
                 {"fingerprint", fingerprint_}});
  team.on_root([&] {
    write_circuit(files.target(circuit_path({}, run)), graph, circuit, found.scores, record);
    files.remove(checkpoint_name(run));
  });
  note(fmt::format("circuit {}: {} edges, done in {:.1f} s", run, circuit.size(), stopwatch.seconds()));
}

}  // namespace mechgraph
