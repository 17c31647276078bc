#include "circuits/pipeline/search.hpp"

#include "job/migrate/configs.hpp"

namespace mechgraph {
namespace {

/// DiscoGP's training prompts under interchange, for which it keeps the full model's results.
constexpr Index discogp_prompts = 300;

/// Collective. Settles what the task must know when it is read.
DiscoverSettings checked_and_sized(const Communicator& comm, DiscoverSettings settings, Origins& origins) {
  ExperimentSettings& experiment = settings.experiment;
  MethodSettings& method = settings.method;
  if (method.name.empty()) origins["method"] = "the ablation and the options";
  method.resolve_name(experiment.ablation == "zero");
  comm.agree([&] { settings.check(); });
  if (!Task::is_generated(experiment.task.name) || experiment.task.train_size) return settings;
  const bool is_interchange = experiment.ablation.empty() || experiment.ablation == "interchange";
  if (method.name == "anneal") {
    experiment.task.train_size = annealed_prompts(method.anneal);
  } else if (method.name == "discogp" && method.loss != "task" && is_interchange) {
    experiment.task.train_size = discogp_prompts;
  }
  if (experiment.task.train_size) origins["task.train-size"] = "the loss and the task";
  return settings;
}

std::vector<Circuit> read_each(const std::vector<Path>& files, const EdgeGraph& graph) {
  std::vector<Circuit> circuits(files.size());
  std::ranges::transform(files, circuits.begin(), [&](const Path& file) { return CircuitFile(file).circuit(graph); });
  return circuits;
}

}  // namespace

SearchJob::SearchJob(const Communicator& comm, const Device& device, DiscoverSettings unresolved)
    : settings(checked_and_sized(comm, std::move(unresolved), origins)),
      given(comm, device, settings.given, {settings.experiment, settings.any_model}),
      avoided(comm.agreed([&] { return read_each(settings.avoid, given.experiment.graph()); })) {
  const Experiment& experiment = given.experiment;
  comm.agree([&] {
    if (settings.rename && !experiment.task().is_ioi()) bad_input("only the built-in IOI has names to draw again");
  });
  if (settings.given.empty()) {
    if (!settings.experiment.task.prepend_bos) origins["task.prepend-bos"] = "the model and the task";
    if (settings.experiment.ablation.empty()) origins["ablation"] = "the task";
  }
  settings.experiment = experiment.settings();
  // The task may have come from the given circuits.
  settings.resolve(origins);

  // Files count by their content, not by where they are.
  Json contents{experiment.setting().model.sha256, experiment.task().fingerprint(),
                union_of(experiment.graph(), avoided).edges(), (~experiment.allowed()).edges()};
  for (const Circuit& circuit : settings.max_overlap ? avoided : std::vector<Circuit>())
    contents.push_back(circuit.edges());
  for (const Circuit& circuit : given.circuits) contents.push_back({"given", circuit.edges()});
  fingerprint = fingerprint_of(
      contents.dump(), fingerprinted_search_options(
                           without(settings.resolved_options(), {"runs", "avoid", "given", "exclude", "task",
                                                                 "task.check", "model.name", "model.revision"})));
}

Prompts SearchJob::test_prompts() {
  for (const Split split : {Split::train, Split::validation}) given.experiment.prompts(split);
  Index left_out = 0;
  const Prompts test = given.unseen(Split::test, left_out).prompts;
  if (test.empty()) throw AgreedError("the searches of the given circuits have seen all test prompts");
  return test;
}

std::array<std::string, 2> SearchJob::checkpoint_names(Index run) const {
  return {fmt::format("checkpoint-{:02}-{}.safetensors", run, checkpoint_fingerprint()),
          fmt::format("checkpoint-{:02}-polish-{}.safetensors", run, checkpoint_fingerprint())};
}

std::string SearchJob::config() const {
  DiscoverSettings bound = settings;
  return format_config("search", "circuit discover", bound.resolved_options(), origins);
}

}  // namespace mechgraph
