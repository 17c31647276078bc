#include "circuits/pipeline/evaluate.hpp"

#include "base/progress.hpp"
#include "circuits/analysis/assessment.hpp"
#include "circuits/analysis/overlap.hpp"
#include "circuits/graph/circuit_file.hpp"

namespace mechgraph {
namespace {

constexpr GraphShape gpt2_small{.layers = 12, .heads = 12, .d_model = 768};

/// Gives each option that is still unset the value that the circuit was found with.
void inherit(const Options& options, const Options& unset, const JsonFields& recorded) {
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (options[i].values() == unset[i].values() && recorded.has(options[i].name)) {
      options[i].set(recorded.get<std::string>(options[i].name));
    }
  }
}

void fill_from_file(ExperimentSettings& settings, const CircuitFile& file) {
  const JsonFields recorded = file.record().object("options");
  TaskSettings no_task;
  ModelSettings no_model;
  inherit(settings.task.options(), no_task.options(), recorded);
  if (settings.model.name.empty()) inherit(settings.model.options(), no_model.options(), recorded);
  if (settings.ablation.empty())
    settings.ablation = file.record().get<std::string>("ablation", file.shape() ? "" : "zero");
  if (!file.shape() || file.record().has("ablation")) return;
  if (settings.ablation.empty()) {
    bad_input(
        "{} comes from another tool, and does not say how its edges are ablated. Give --ablation; EAP-IG and MIB use "
        "interchange",
        file.path().string());
  }
  if (!settings.task.prepend_bos)
    note("note: EAP-IG and MIB start each prompt with BOS. To match them, add --task.prepend-bos");
}

}  // namespace

Options EvaluateSettings::options() {
  return join(
      {{flag_option("complement", complement, "score all the other edges instead"),
        choice_option(
            "split", split, {"auto", "train", "validation", "test", "all"},
            "train, validation, test or all; auto is test, but all of a file that the circuit was not found on"),
        flag_option("any-model", any_model, "accept a model of the same shape but with other weights")},
       experiment.options()});
}

void check_evaluation(const Communicator& comm, const Path& file, EvaluateSettings settings) {
  comm.agree([&] { fill_from_file(settings.experiment, CircuitFile(file)); });
  const Experiment experiment(comm, {}, settings.experiment);
}

Json evaluate_circuit(const Communicator& comm, const Device& device, const Path& file, EvaluateSettings settings) {
  const CircuitFile source = comm.agreed([&] { return CircuitFile(file); });
  comm.agree([&] { fill_from_file(settings.experiment, source); });
  Experiment experiment(comm, device, settings.experiment);
  Json result = experiment.record();
  Circuit circuit;
  comm.agree([&] {
    circuit = source.circuit(experiment.graph());
    const JsonFields model = source.record().object("model");
    if (model.has("sha256") && model.at("sha256") != result["model"]["sha256"] && !settings.any_model) {
      bad_input("{} is a circuit of another model, {}. To score it on this one all the same, add --any-model",
                file.string(), model.get<std::string>("name"));
    }
    const bool was_found_on_it =
        source.record().object("task").get<std::string>("identity", "") == experiment.task().identity();
    if (settings.split == "auto") settings.split = experiment.task().is_file() && !was_found_on_it ? "all" : "test";
  });

  const Prompts prompts = experiment.prompts(static_cast<Split>(find_choice(settings.split, split_names)));
  comm.agree([&] {
    if (prompts.empty()) bad_input("the task has no prompts for validation");
  });
  circuit = (settings.complement ? ~circuit : circuit) & experiment.allowed();
  result.update(assess(comm, experiment.model(), prompts, circuit, experiment.allowed()));
  result["split"] = settings.split;
  return result;
}

Json compare_circuits(const std::vector<Path>& files, const ModelSettings& model) {
  const std::vector<CircuitFile> sources(files.begin(), files.end());
  std::optional<GraphShape> shape;
  for (const CircuitFile& source : sources) shape = shape ? shape : source.shape();
  if (!shape && !model.name.empty()) shape = shape_of(locate_architecture(model, HubSettings::from_environment()));
  const EdgeGraph graph(shape.value_or(gpt2_small));

  std::vector<Circuit> circuits;
  circuits.reserve(sources.size());
  for (const CircuitFile& source : sources) circuits.push_back(source.circuit(graph));
  Json overlap = describe_overlap(graph, circuits);
  for (std::size_t i = 0; i < files.size(); ++i) overlap["circuits"][i]["file"] = files[i];
  return overlap;
}

}  // namespace mechgraph
