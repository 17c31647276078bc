#include "circuits/studies/settings.hpp"

#include <set>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// The options that the studies vary, or that have a counterpart of their own here.
const std::set<std::string> not_passed_on{"runs",
                                          "repel",
                                          "rename",
                                          "given",
                                          "any-model",
                                          "avoid",
                                          "method",
                                          "task",
                                          "task.swap-answers",
                                          "model.name",
                                          "device",
                                          "precision",
                                          "threads",
                                          "memory",
                                          "anneal.max-shared",
                                          "acdc.shuffle-heads",
                                          "edge-pruning.loss"};

Option list_option(std::string name, std::vector<std::string>& target, Option::Place place, std::string help) {
  const auto add = [&target](const std::string& list) {
    for (const std::string_view item : split(list, ',')) {
      if (!trim(item).empty() && std::ranges::count(target, trim(item)) == 0) target.emplace_back(trim(item));
    }
    if (target.empty()) bad_input("it must list names, parted by commas");
  };
  return {std::move(name), std::move(help), add, [&target] { return target; }, Option::Arity::list, place};
}

/// OASR's settings. It trains for 40 epochs.
void set_paper_size(DiscoverSettings& settings, bool is_generated, bool is_pool) {
  settings.method.discogp = DiscoGpSettings::oasr();
  settings.method.polishes = false;
  settings.twins = false;
  if (is_generated) settings.method.discogp.steps = 6280;
  if (is_pool) settings.method.discogp.steps = 4800;
}

void set_small_size(DiscoverSettings& settings, bool is_generated) {
  MethodSettings& method = settings.method;
  method.acdc.blocks = true;
  method.eap.prompts = 32;
  method.edge_pruning = {.steps = 1000, .batch = 4};
  if (method.name == "edge-pruning") method.polishes = true;
  if (!is_generated) return;
  TaskSettings& task = settings.experiment.task;
  task.train_size = method.name == "discogp" ? 2000 : 300;
  task.validation_size = 100;
  task.test_size = 200;
}

/// A study makes many searches, so each is shorter than that of `circuit discover`.
void set_annealing_size(DiscoverSettings& settings, bool is_generated) {
  settings.experiment.ablation.clear();
  settings.method.anneal.steps = 600;
  settings.method.anneal.batch = 6;
  if (!is_generated) return;
  settings.experiment.task.validation_size = 100;
  settings.experiment.task.test_size = 300;
}

}  // namespace

Options CircuitStudySettings::options() {
  Options all = join(
      {{enum_option("study.size", size, {"paper", "small"}, "paper, for a cluster, or small, for a laptop"),
        list_option("task", tasks_, Option::Place::file_or_name, "tasks in place of the study's own"),
        list_option("model.name", models_, Option::Place::path_or_hub_id, "models in place of the study's own"),
        integer_option("runs", runs_, 2, 1000, "auto", "circuits in each set"),
        paths_option("study.circuits", circuits, "for core and features: a circuit that is already found"),
        flag_option("study.rediscover", rediscover, "for core: search again with the core excluded"),
        integers_option("uniqueness.budgets", budgets, 0, 100,
                        "the percentages of the first circuit's edges that a second may have"),
        integer_option("linearity.prompts", linearity_prompts, 1, 4096, "auto", "to fit on, and as many to test on"),
        integer_option("features.prompts", features.prompts, 2, 1 << 24, "auto",
                       "test prompts to average over; auto is 100"),
        integer_option("features.random", features.random, 1, 1000, "auto",
                       "random circuits beside each one; auto is a dozen in all"),
        flag_option("partial", features.is_partial, "for features: accept nodes without a dictionary")},
       features.dictionaries.options(),
       core.options(),
       compute.options()});
  DiscoverSettings model;
  for (Option& option : model.options()) {
    if (not_passed_on.contains(option.name)) continue;
    option.set = [this, name = option.name](const std::string& value) {
      DiscoverSettings check;
      const Options checked = check.options();
      const Option& target = find_option(checked, name, "");
      target.set(value);
      given_.push_back({name, target.values().empty() ? value : target.values().back(), "the study"});
    };
    option.values = [this, name = option.name] {
      std::vector<std::string> values;
      for (const Assignment& given : given_) {
        if (given.name == name) values.push_back(given.value);
      }
      return values;
    };
    all.push_back(option);
  }
  return all;
}

std::vector<std::string> CircuitStudySettings::ablations(const std::vector<std::string>& usual) const {
  const auto given = std::ranges::find(given_, "ablation", &Assignment::name);
  return given == given_.end() ? usual : std::vector{given->value};
}

DiscoverSettings CircuitStudySettings::search(const std::string& model, const std::string& task,
                                              const std::string& method) const {
  DiscoverSettings settings;
  settings.method.name = method;
  if (method == "discogp") settings.method.loss = "task";
  settings.max_overlap.reset();  // the paper's rule of repulsion
  settings.experiment = {
      .compute = compute, .model = {model}, .task = {task}, .ablation = method == "discogp" ? "zero" : "interchange"};
  const bool is_generated = Task::is_generated(task);
  if (method == "anneal") {
    set_annealing_size(settings, is_generated);
  } else if (size == Size::paper) {
    set_paper_size(settings, is_generated, canonical_name(task) == "blimp");
  } else {
    set_small_size(settings, is_generated);
  }
  return with_given(settings);
}

DiscoverSettings CircuitStudySettings::with_given(DiscoverSettings settings) const {
  assign(given_, settings.options());
  return settings;
}

bool CircuitStudySettings::implies_discogp() const {
  const MethodSettings method = with_given({}).method;
  return method.implies_discogp || !method.loss.empty();
}

}  // namespace mechgraph
