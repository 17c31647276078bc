#include "circuits/pipeline/given_circuits.hpp"

#include "base/progress.hpp"
#include "circuits/analysis/overlap.hpp"

namespace mechgraph {
namespace {

/// Gives each option that is still unset the value that the circuits were found with.
void inherit(const Options& options, const Options& unset, const std::vector<CircuitFile>& files) {
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string& name = options[i].name;
    if (options[i].values() != unset[i].values()) continue;
    const CircuitFile* first = nullptr;
    const auto value_in = [&](const CircuitFile& file) {
      return file.record().object("options").get<std::string>(name, "");
    };
    for (const CircuitFile& file : files) {
      if (value_in(file).empty()) continue;
      if (first == nullptr) first = &file;
      if (value_in(file) == value_in(*first)) continue;
      bad_input("{} was found with {} {}, and {} with {}. Choose one with --{}", first->path().string(), name,
                value_in(*first), file.path().string(), value_in(file), name);
    }
    if (first != nullptr) options[i].set(value_in(*first));
  }
}

ExperimentSettings filled_from(const std::vector<CircuitFile>& files, ExperimentSettings settings) {
  TaskSettings no_task;
  ModelSettings no_model;
  inherit(settings.task.options(), no_task.options(), files);
  if (settings.model.name.empty()) inherit(settings.model.options(), no_model.options(), files);

  const auto foreign = std::ranges::find_if(
      files, [](const CircuitFile& file) { return file.shape() && !file.record().has("ablation"); });
  if (foreign != files.end() && settings.ablation.empty()) {
    bad_input(
        "{} comes from another tool, and does not say how its edges are ablated. Give --ablation; EAP-IG and MIB use "
        "interchange",
        foreign->path().string());
  }
  if (foreign != files.end() && !settings.task.prepend_bos)
    note("note: EAP-IG and MIB start each prompt with BOS. To match them, add --task.prepend-bos");
  std::string no_ablation;
  inherit({text_option("ablation", settings.ablation, "")}, {text_option("ablation", no_ablation, "")}, files);
  if (settings.ablation.empty()) settings.ablation = "zero";
  return settings;
}

}  // namespace

Options GivenSettings::options() {
  return join({{flag_option("any-model", any_model, "accept a model of the same shape but with other weights")},
               experiment.options()});
}

GivenCircuits::GivenCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& paths,
                             const GivenSettings& settings)
    : files(comm.agreed([&] { return std::vector<CircuitFile>(paths.begin(), paths.end()); })),
      experiment(comm, device, comm.agreed([&] { return filled_from(files, settings.experiment); })) {
  comm.agree([&] {
    for (const CircuitFile& file : files) {
      circuits.push_back(file.circuit(experiment.graph()) & experiment.allowed());
      const JsonFields model = file.record().object("model");
      if (model.has("sha256") && model.at("sha256") != experiment.record()["model"]["sha256"] && !settings.any_model) {
        bad_input("{} is a circuit of another model, {}. To score it on this one all the same, add --any-model",
                  file.path().string(), model.get<std::string>("name"));
      }
    }
  });
}

Json GivenCircuits::record() const {
  Json result = experiment.record();
  for (const CircuitFile& file : files) result["files"].push_back(file.path());
  return result;
}

Json CircuitSet::overlap() const {
  Json result = describe_overlap(graph, circuits);
  for (std::size_t i = 0; i < paths.size(); ++i) result["circuits"][i]["file"] = paths[i];
  return result;
}

CircuitSet read_circuits(const std::vector<Path>& paths, const ModelSettings& model) {
  const std::vector<CircuitFile> files(paths.begin(), paths.end());
  std::optional<GraphShape> shape;
  for (const CircuitFile& file : files) shape = shape ? shape : file.shape();
  if (!shape && !model.name.empty()) shape = shape_of(locate_architecture(model, HubSettings::from_environment()));
  CircuitSet set{paths, EdgeGraph(shape.value_or(gpt2_small_shape))};
  for (const CircuitFile& file : files) {
    set.circuits.push_back(file.circuit(set.graph));
    set.records.push_back(file.record().json());
  }
  return set;
}

}  // namespace mechgraph
