#include "circuits/pipeline/given_circuits.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// Gives each option that is still unset the value that the circuits were found with.
void inherit(const Options& options, const Options& unset, const std::vector<CircuitFile>& files) {
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string& name = options[i].name;
    if (options[i].values() != unset[i].values()) continue;
    const CircuitFile* first = nullptr;
    const auto value_in = [&](const CircuitFile& file) { return file.record().option(name); };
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

/// The edges that all the searches excluded.
void inherit_exclusion(const std::vector<CircuitFile>& files, ExperimentSettings& settings) {
  const auto& lists = files.front().record().excluded_files;
  if (lists &&
      std::ranges::all_of(files, [&](const CircuitFile& file) { return file.record().excluded_files == lists; })) {
    for (const std::string& list : lists.value()) {
      if (!std::filesystem::exists(list))
        bad_input("{} was found with --exclude {}, which is gone. Give that circuit with --exclude",
                  files.front().path().string(), list);
      settings.exclude.emplace_back(list);
    }
    return;
  }
  std::map<std::string, std::size_t> votes;
  for (const CircuitFile& file : files) {
    const std::vector<std::string> names = file.record().excluded.value_or(std::vector<std::string>());
    for (const std::string& name : std::set(names.begin(), names.end())) {
      if (++votes[name] == files.size()) settings.excluded_edges.push_back(name);
    }
  }
}

}  // namespace

ExperimentSettings filled_from(const std::vector<CircuitFile>& files, ExperimentSettings settings) {
  if (files.empty()) return settings;
  TaskSettings no_task;
  ModelSettings no_model;
  // The names of a file's fields hold only for that file, and a waived check only for its task and model.
  const bool has_other_task = !settings.task.name.empty();
  const auto inherited = [&](TaskSettings& task) {
    Options options = task.options();
    std::erase_if(options, [&](const Option& option) {
      return option.name == "task.check" ? has_other_task || !settings.model.name.empty()
                                         : has_other_task && option.name.ends_with("-field");
    });
    return options;
  };
  inherit(inherited(settings.task), inherited(no_task), files);
  if (settings.exclude.empty()) inherit_exclusion(files, settings);
  if (settings.model.name.empty()) inherit(settings.model.options(), no_model.options(), files);

  const auto foreign =
      std::ranges::find_if(files, [](const CircuitFile& file) { return file.shape() && !file.record().ablation; });
  if (foreign != files.end() && settings.ablation.empty()) {
    bad_input(
        "{} comes from another tool, and does not say how its edges are ablated. Give --ablation; EAP-IG and MIB use "
        "interchange",
        foreign->path().string());
  }
  // EAP-IG and MIB start each prompt with BOS, whatever the model.
  if (foreign != files.end() && !settings.task.prepend_bos) settings.task.prepend_bos = true;
  std::string no_ablation;
  inherit({text_option("ablation", settings.ablation, "")}, {text_option("ablation", no_ablation, "")}, files);
  return settings;
}

Options GivenSettings::options() {
  return join({{flag_option("any-model", any_model, "accept a model of the same shape but with other weights")},
               experiment.options()});
}

GivenCircuits::GivenCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& paths,
                             const GivenSettings& settings)
    : files(comm.agreed([&] { return std::vector<CircuitFile>(paths.begin(), paths.end()); })),
      experiment(comm, device, comm.agreed([&] { return filled_from(files, settings.experiment); })),
      comm_(comm) {
  comm.agree([&] {
    for (const CircuitFile& file : files) {
      circuits.push_back(file.circuit(experiment.graph()) & experiment.allowed());
      const std::optional<CircuitModel>& model = file.record().model;
      if (model && model->sha256 != experiment.setting().model.sha256 && !settings.any_model) {
        bad_input("{} is a circuit of another model, {}. To score it on this one all the same, add --any-model",
                  file.path().string(), model->name);
      }
    }
  });
}

GivenSetting GivenCircuits::setting() const {
  GivenSetting result{experiment.setting()};
  for (const CircuitFile& file : files) result.files.push_back(file.path());
  result.excluded = (~experiment.allowed()).size();
  return result;
}

CircuitRecord GivenCircuits::list_record(Prompts training, Prompts validation) const {
  const CircuitSetting found = experiment.setting();
  ExperimentSettings settings = experiment.settings();
  const Options options = without(without_machine_options(settings.options()), {"precision", "exclude"});
  CircuitRecord record{.model = found.model,
                       .task = found.task,
                       .ablation = found.ablation,
                       .options = values_of(options).get<RecordedOptions>(),
                       .excluded = edge_names(experiment.graph(), ~experiment.allowed())};
  const auto has_hashes = [](const CircuitFile& file) { return file.record().training_prompts.has_value(); };
  if (training.empty() && std::ranges::none_of(files, has_hashes)) return record;
  record.training_prompts = experiment.prompt_hashes(training, seen_hashes(Split::train));
  record.validation_prompts = experiment.prompt_hashes(validation, seen_hashes(Split::validation));
  return record;
}

std::set<std::string> GivenCircuits::seen_hashes(Split split) const {
  std::set<std::string> hashes;
  for (const CircuitFile& file : files) {
    const CircuitRecord& record = file.record();
    const std::string list =
        (split == Split::validation ? record.validation_prompts : record.training_prompts).value_or("");
    for (const std::string_view hash : mechgraph::split(list, ' ')) {
      if (!hash.empty()) hashes.emplace(hash);
    }
  }
  return hashes;
}

void GivenCircuits::require_known_prompts() const {
  const Task& task = experiment.task();
  for (const CircuitFile& file : files) {
    const CircuitRecord& record = file.record();
    if (record.training_prompts || !record.task) continue;
    const bool is_same = record.task->identity == task.identity();
    const bool was_edited =
        !is_same && task.is_file() && Path(record.task->name).filename() == Path(task.settings().name).filename();
    const std::string seed = record.option("task.seed");
    const bool is_split_anew =
        (is_same || !task.is_file()) && !seed.empty() && seed != std::to_string(task.settings().seed.value_or(0));
    if (!was_edited && !is_split_anew) continue;
    bad_input(
        "{} does not record its training prompts, and {} since the search, so they cannot be left out. To score them "
        "too, give `circuit evaluate` --split all",
        file.path().string(), was_edited ? "the task's items have changed" : "task.seed has changed");
  }
}

Evaluator GivenCircuits::unseen(Split split, Index& left_out) {
  std::set<std::string> seen;
  comm_.agree([&] {
    require_known_prompts();
    seen = seen_hashes(Split::train);
    if (split != Split::validation) seen.merge(seen_hashes(Split::validation));
  });
  const Prompts all = experiment.prompts(split);
  const auto [kept, is_new] = unseen_.try_emplace(split, all.begin(), all.end());
  if (is_new)
    std::erase_if(kept->second,
                  [&](const Prompt& prompt) { return seen.contains(experiment.task().prompt_hash(prompt)); });
  left_out = std::ssize(all) - std::ssize(kept->second);
  return experiment.evaluator(kept->second);
}

}  // namespace mechgraph
